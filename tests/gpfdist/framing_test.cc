#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <set>

#include "common/model/bytes.h"
#include "tests/gpfdist/serving.h"

namespace binlogsync::test {
namespace {

struct Ask {
  std::string path;
  std::string options = "m0x 92q  0n0h0";
  int segment = 0;
  int scan = 0;  // Zero for a new one.
  std::string more_headers;
  std::string protocol = "1";
  std::string method = "GET";
};

// Plays one of three segments.
class Segment {
 public:
  explicit Segment(std::uint16_t port) : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const timeval patience{60, 0};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  }
  Segment(std::uint16_t port, const Ask& ask) : Segment(port) {
    static int scans = 1000;
    Send(
        fmt::format("{} {} HTTP/1.1\r\nX-GP-XID: 7-8\r\nX-GP-CID: {}\r\nX-GP-SN: 0\r\nX-GP-SEGMENT-ID: {}\r\n"
                    "X-GP-SEGMENT-COUNT: 3\r\nX-GP-PROTO: {}\r\nX-GP-CSVOPT: {}\r\n{}\r\n",
                    ask.method, ask.path, ask.scan == 0 ? ++scans : ask.scan, ask.segment, ask.protocol, ask.options,
                    ask.more_headers));
  }
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment() { close(socket_); }

  void Send(const std::string& bytes) {
    EXPECT_EQ(send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL), bytes.size());
    head_.clear();
  }

  const std::string& Head() {
    for (std::string byte; !head_.ends_with("\r\n\r\n") && !(byte = Read(1)).empty();) head_ += byte;
    return head_;
  }

  // Returns false after the last.
  bool ReadFrame() {
    if (!end_.empty()) return false;
    if (!Head().starts_with("HTTP/1.0 200 ") || !Mentions(head_, "\r\nX-GP-PROTO: 1\r\n")) {
      end_ = head_.empty() ? "cut off" : head_;
      return false;
    }
    const std::string header = Read(5);
    const std::size_t size = header.size() == 5 ? Cursor(header.substr(1)).BigEndian(4) : 1;
    const std::string payload = Read(size);
    if (payload.size() < size) {
      end_ = "cut off";
    } else if (header[0] != 'D') {
      end_ = header[0] + (" " + payload);
    } else if (size == 0) {
      end_ = Read(1).empty() ? "whole" : "bytes after the end";
    }
    if (end_.empty()) rows_ += payload;
    return end_.empty();
  }

  // How it ended.
  const std::string& ReadAll() {
    while (ReadFrame()) {
    }
    return end_;
  }

  [[nodiscard]] const std::string& rows() const { return rows_; }

 private:
  [[nodiscard]] std::string Read(std::size_t size) const {
    std::string bytes(size, '\0');
    bytes.resize(size == 0 ? 0 : std::max<ssize_t>(recv(socket_, bytes.data(), size, MSG_WAITALL), 0));
    return bytes;
  }

  int socket_;
  std::string head_;
  std::string rows_;
  std::string end_;
};

class Framing : public Serving {
 protected:
  // The rows, or else how the answer ended.
  std::string Get(const Ask& ask) {
    Segment segment(port(), ask);
    return segment.ReadAll() == "whole" ? segment.rows() : segment.ReadAll();
  }
};

TEST_F(Framing, WritesTheFormatThatIsAskedFor) {
  Source(R"(CREATE TABLE t (id INT, v TEXT); INSERT INTO t VALUES (1, NULL), (2, ''), (3, 'a,"b"\n'), (4, '\\.');
            CREATE TABLE `名 字` (v TEXT) CHARSET gbk; INSERT INTO `名 字` VALUES ('中'); CREATE TABLE empty (id INT))");
  Serve();
  const std::string csv = "m1x 34q 34n0h1";
  const std::string chinese = "/%E5%90%8D%20字";
  const std::vector<std::pair<Ask, std::string>> cases{
      {{"/" + database() + "/t"}, "1\t\\N\n2\t\n3\ta,\"b\"\\012\n4\t\\\\.\n"},
      {{"/t", csv}, "1,\n2,\"\"\n3,\"a,\"\"b\"\"\n\"\n4,\"\\.\"\n"},
      {{"/t?delimiter=|&null=nil", "m1x 92q 39n3h0"}, "1|nil\r\n2|\r\n3|'a,\"b\"\n'\r\n4|'\\\\.'\r\n"},
      {{"/t?delimiter=,", "m0x126q  0n2h0"}, "1,\\N\r2,\r3,a~054\"b\"~012\r4,~134.\r"},
      {{chinese}, "中\n"},
      {{chinese + "?encoding=GBK"}, "\xD6\xD0\n"},
      {{.path = chinese, .more_headers = "X-GP-TRANSFORM: mysql\r\n"}, "\xD6\xD0\n"},
      {{"/empty"}, ""},
  };
  for (const auto& [ask, rows] : cases) EXPECT_EQ(Get(ask), rows) << ask.path << " " << ask.options;
  EXPECT_TRUE(Mentions(Get({chinese + "?encoding=WIN1252"}), "a character that latin1 lacks"));
  EXPECT_TRUE(Mentions(Get({"/t", "m0x 79q  0n0h0"}), "cannot be written without escapes"));
}

TEST_F(Framing, RefusesByStatus) {
  Source("CREATE TABLE t (id INT); CREATE TABLE secret (id INT); CREATE VIEW v AS SELECT * FROM secret");
  Serve("  exclude: [secret]\n");
  const std::vector<std::pair<Ask, std::string>> cases{
      {{"/secret"}, "404"},
      {{"/v"}, "404"},
      {{"/mysql/global_priv"}, "404"},
      {{"/t%60"}, "404"},
      {{"/"}, "404"},
      {{"/t%"}, "400"},
      {{"/t?encoding=a%0D%0Ab"}, "400 the encoding a  b is not"},
      {{"/t?limit=1"}, "400"},
      {{"/t?delimiter=%5C"}, "400"},
      {{"/t", "nonsense"}, "400"},
      {{.path = "/t", .segment = 3}, "400"},
      {{.path = "/t", .more_headers = "X-GP-TRANSFORM: other\r\n"}, "400"},
      {{.path = "/t", .protocol = "0"}, "400"},
      {{.path = "/t", .method = "POST"}, "405"},
  };
  for (const auto& [ask, status] : cases) {
    const std::string answer = Get(ask);
    EXPECT_TRUE(answer.starts_with("HTTP/1.0 " + status)) << ask.path << ": " << answer;
  }
  Segment garbled(port());
  garbled.Send("\x01\x02\r\n\r\n");
  EXPECT_TRUE(garbled.Head().starts_with("HTTP/1.0 400"));

  Serve("serve: {allow: [127.0.0.2, 127.128.0.0/9]}\n");
  EXPECT_TRUE(Get({"/t"}).starts_with("HTTP/1.0 403"));
  Serve("serve: {allow: [127.0.0.2]}\n", {"--allow", "127.0.0.0/31"});
  EXPECT_EQ(Get({"/t"}), "");
}

TEST_F(Framing, GivesEachRowToOneSegmentAndNoneToLatecomers) {
  CreateBigTable();
  Serve();
  Segment first(port(), {.path = "/big", .segment = 0, .scan = 1});
  Segment second(port(), {.path = "/big", .segment = 1, .scan = 1});
  while (second.ReadFrame()) first.ReadFrame();
  EXPECT_EQ(first.ReadAll() + " " + second.ReadAll(), "whole whole");
  EXPECT_FALSE(first.rows().empty() || second.rows().empty());
  std::multiset<int> ids;
  std::istringstream lines(first.rows() + second.rows());
  for (std::string line; std::getline(lines, line);) ids.insert(std::stoi(line));
  EXPECT_EQ(ids.size(), 60000);
  EXPECT_EQ(std::set<int>(ids.begin(), ids.end()).size(), 60000);

  EXPECT_EQ(Get({.path = "/big", .segment = 2, .scan = 1}), "");
  EXPECT_TRUE(Get({.path = "/big", .segment = 1, .scan = 1}).starts_with("HTTP/1.0 409"));
  EXPECT_EQ(Get({.path = "/big", .scan = 2}).size(), first.rows().size() + second.rows().size());
}

TEST_F(Framing, NeverEndsAShortStreamAsIfItWereWhole) {
  CreateBigTable();
  Serve();
  const std::string reading = "FROM information_schema.PROCESSLIST WHERE user = 'cdc' AND info LIKE 'SELECT%big%'";
  Segment first(port(), {.path = "/big", .segment = 0, .scan = 1});
  Segment second(port(), {.path = "/big", .segment = 1, .scan = 1});
  ASSERT_TRUE(first.ReadFrame() && second.ReadFrame());
  Source("KILL " + Source("SELECT id " + reading));
  EXPECT_TRUE(first.ReadAll().starts_with("E source: ")) << first.ReadAll();
  EXPECT_EQ(second.ReadAll(), first.ReadAll());
  EXPECT_TRUE(Get({.path = "/big", .segment = 2, .scan = 1}).starts_with("HTTP/1.0 502"));

  // Segments that hang up, as after a LIMIT, free the source.
  for (const int segment : {0, 1, 2}) EXPECT_TRUE(Segment(port(), {"/big", "", segment, 2}).ReadFrame());
  EXPECT_TRUE(Eventually([&] { return Source("SELECT id " + reading).empty(); }, std::chrono::seconds(30)));

  Segment cut(port(), {"/big"});
  ASSERT_TRUE(cut.ReadFrame());
  server().Signal(SIGTERM);
  EXPECT_EQ(server().Wait(), 0);
  EXPECT_EQ(cut.ReadAll(), "cut off");
}

TEST_F(Framing, DropsSilentClients) {
  CreateBigTable();
  Serve("serve: {timeout_seconds: 1}\n");
  Segment mute(port());
  Segment stalled(port(), {"/big"});
  EXPECT_EQ(mute.ReadAll(), "cut off");
  ASSERT_TRUE(Eventually([&] { return Mentions(Log(), "scan"); }));
  EXPECT_NE(stalled.ReadAll(), "whole");
}

}  // namespace
}  // namespace binlogsync::test
