#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace binlogsync {

struct Gtid {
  std::string origin;  // MySQL: "uuid" or "uuid:tag". MariaDB: "domain-server".
  std::uint64_t number = 0;

  bool operator==(const Gtid&) const = default;
};

// MySQL's set of transactions, or MariaDB's last transaction of each domain.
class GtidSet {
 public:
  struct Interval {
    std::uint64_t first = 0;
    std::uint64_t last = 0;

    bool operator==(const Interval&) const = default;
  };
  using Intervals = std::map<std::string, std::vector<Interval>, std::less<>>;

  // Reads either server's syntax. Throws kCorruptData.
  static GtidSet Parse(std::string_view text);
  [[nodiscard]] std::string ToString() const;

  void Add(const Gtid& gtid);
  void Add(const std::string& origin, Interval numbers);
  void Add(const GtidSet& other);
  [[nodiscard]] bool Contains(const Gtid& gtid) const;
  [[nodiscard]] bool Contains(const GtidSet& other) const;
  [[nodiscard]] const Intervals& by_origin() const { return by_origin_; }

  bool operator==(const GtidSet&) const = default;

 private:
  Intervals by_origin_;
};

// Names one source transaction, or one statement outside any.
struct TransactionId {
  std::optional<Gtid> gtid;
  std::uint64_t file_number = 0;     // The suffix of the binlog file.
  std::uint64_t offset = 0;          // Of its first event.
  std::uint32_t mariadb_server = 0;  // On MariaDB, the server_id of the server whose file that is.

  bool operator==(const TransactionId&) const = default;
};

// The suffix of a binlog file's name, which outgrows six digits. Zero if there is none.
std::uint64_t BinlogFileNumber(std::string_view file);

// A point between two transactions of the binlog. GTIDs decide a comparison where both sides have them, except
// that a MariaDB domain with several writers has no order but that of one server's files.
struct Position {
  std::string file;
  std::uint64_t offset = 0;
  std::optional<GtidSet> gtids;  // Absent where the source writes none.
  std::string server;            // Whose `file` and `offset` these are: its server_uuid, or MariaDB's server_id.
  std::uint32_t file_time = 0;   // When `file` was created, which shows a reset binlog. Zero if it is not known.

  // Whether the transaction lies before this point.
  [[nodiscard]] bool Includes(const TransactionId& transaction) const;
  // Whether everything before `other` lies before this point too.
  [[nodiscard]] bool Includes(const Position& other) const;

  // For people: "bin.000003:154", with the GTIDs if any.
  [[nodiscard]] std::string ToString() const;

  bool operator==(const Position&) const = default;
};

// All that a miner needs to carry on from a position.
struct ResumePoint {
  Position position;
  // Where to start reading, if an XA transaction was prepared before `position` and is still undecided there.
  std::optional<Position> oldest_prepared;

  // The stored form, which is JSON.
  [[nodiscard]] std::string Serialize() const;
  static ResumePoint Parse(std::string_view text);

  bool operator==(const ResumePoint&) const = default;
};

}  // namespace binlogsync
