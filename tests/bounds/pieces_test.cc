// The paths that only large inputs take give the same results as the usual ones.

#include <fmt/core.h>

#include "common/mysql/packet_reader.h"
#include "miner/binlog/long_event.h"
#include "tests/bounds/rig.h"
#include "tests/support/oracle.h"

namespace binlogsync::test {
namespace {

constexpr std::size_t kFullPacket = 0xFFFFFF;

std::string LittleEndianBytes(std::uint64_t number, std::size_t size) {
  return {reinterpret_cast<const char*>(&number), size};
}

std::string Counting(std::size_t size) {
  std::string bytes;
  while (bytes.size() < std::min<std::size_t>(size, 1000)) bytes += std::to_string(bytes.size());
  while (bytes.size() < size) bytes += bytes;
  return bytes.substr(0, size);
}

TEST(Pieces, PacketsJoinToTheirMessages) {
  constexpr std::size_t kPiece = mysql::PacketReader::kPieceBytes;
  const std::vector<std::size_t> sizes{1, kPiece, kPiece + 1, kFullPacket, 0, kFullPacket + 5, 7};
  std::string stream;
  for (const std::size_t size : sizes) {
    const std::string message = Counting(size);
    for (std::size_t at = 0; at <= size; at += kFullPacket) {
      const std::string packet = message.substr(at, kFullPacket);
      stream += LittleEndianBytes(packet.size(), 4) + packet;
    }
  }
  stream += LittleEndianBytes(9, 4) + "cut";
  mysql::PacketReader reader([rest = std::string_view(stream)](std::span<char> room) mutable {
    const std::size_t size = rest.copy(room.data(), std::min<std::size_t>(room.size(), 70'001));
    rest.remove_prefix(size);
    return size;
  });
  for (const std::size_t size : sizes) {
    std::string message;
    for (bool is_last = false; !is_last;) {
      const mysql::Piece piece = reader.Next().value();
      ASSERT_EQ(piece.is_first, message.empty());
      message += piece.bytes;
      is_last = piece.is_last;
    }
    EXPECT_TRUE(message == Counting(size)) << size;
  }
  EXPECT_FALSE(reader.Next());
}

TEST(Pieces, TheEndOfALongEventWaitsForItsChecksum) {
  const std::string body = Counting(1'000'000);
  std::string event = LittleEndianBytes(0, 4) + static_cast<char>(binlog::EventType::kTransactionPayload) +
                      LittleEndianBytes(0, 4) + LittleEndianBytes(binlog::kEventHeaderSize + body.size() + 4, 4) +
                      LittleEndianBytes(0, 6) + body;
  event += LittleEndianBytes(binlog::ExtendCrc(0, event), 4);
  std::string taken;
  const auto read = [&](std::string_view bytes) {
    taken.clear();
    binlog::LongEvent pieces(bytes, {});
    for (std::size_t at = 0; at < bytes.size(); at += 100'002) {
      pieces.Add(bytes.substr(at, 100'002));
      taken += pieces.TakeBody(at + 100'002 >= bytes.size());
    }
  };
  read(event);
  EXPECT_TRUE(taken == body);
  EXPECT_THROW(read(event + "x"), Error);
  EXPECT_THROW(read(event.substr(0, event.size() - 1)), Error);
  event[500] ^= 1;
  EXPECT_THROW(read(event), Error);
  EXPECT_LT(taken.size(), body.size() - 100'000);
}

class LargePaths : public testing::Test {
 protected:
  // Returns what the loader logged.
  std::string Follow(const std::string& changes) {
    rig.Source(changes);
    const Outcome outcome = rig.pipeline.Run({"run", "--until-caught-up"});
    EXPECT_EQ(outcome.status, 0) << outcome.output;
    EXPECT_EQ(outcome.output.find("copied again"), std::string::npos) << outcome.output;
    return outcome.output;
  }

  Rig rig;
};

TEST_F(LargePaths, KeylessRowsThatRepeatAcrossRounds) {
  rig.Tighten();
  Follow(
      "CREATE TABLE t (n INT, real_number DOUBLE, note CHAR(200));"
      "INSERT INTO t SELECT seq % 4000, IF(seq % 2, NULL, 0.1), rpad('', 200, 'x') FROM seq_1_to_16000");
  const std::string log =
      Follow("BEGIN; UPDATE t SET n = n + 1; DELETE FROM t LIMIT 5000; UPDATE t SET n = n - 1 WHERE n % 3; COMMIT");
  EXPECT_EQ(log.find("missing"), std::string::npos) << log;
  EXPECT_EQ(Difference(rig.source, rig.database, rig.postgres, rig.target), "");
}

TEST_F(LargePaths, LargeRowsInXaSavepointsPatchesAndDrift) {
  Follow("CREATE TABLE t (id INT PRIMARY KEY, n INT, v LONGBLOB); INSERT INTO t VALUES (1, 1, ''), (2, 2, '')");
  rig.Target("DELETE FROM t WHERE id = 2");
  const std::string log =
      Follow(SetNoise() +
             "SET @large = repeat(@noise, 17);"
             "XA START 'x'; UPDATE t SET v = @large WHERE id = 2; XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x';"
             "SET binlog_row_image = MINIMAL; BEGIN; UPDATE t SET id = 3, v = @large WHERE id = 1; SAVEPOINT s;"
             "INSERT INTO t VALUES (4, 4, @large); CREATE TEMPORARY TABLE unsafe (n INT); ROLLBACK TO s; COMMIT");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "1 row that the source changed was missing", log);
  rig.ExpectEqual("t", "id, n", "v");
}

}  // namespace
}  // namespace binlogsync::test
