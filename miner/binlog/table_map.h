#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/model/change.h"
#include "common/staging/reader.h"
#include "miner/binlog/event.h"

namespace binlogsync::binlog {

enum class Encoding : std::uint8_t {
  kSigned,
  kUnsigned,
  kBigEndian,
  kYear,
  kFloat,
  kDouble,
  kDecimal,
  kDate,
  kDateTime,
  kTimestamp,
  kTime,
  kOldDateTime,
  kOldTimestamp,
  kOldTime,
  kBytes,
  kCompressedBytes,
  kJson,
};

// How to take one column's value off a row image.
struct Field {
  Encoding encoding{};
  std::uint8_t size = 0;  // Bytes of a number or of a length; digits of a DECIMAL.
  std::uint8_t scale = 0;
};

struct TableMap {
  bool is_kept = false;  // If not, only the name is filled in.
  TableShape shape;
  std::string shape_record;
  std::vector<Field> fields;
  std::size_t json_columns = 0;
};

// The tables that TABLE_MAP events have described. Each distinct description is parsed once and has one slot.
class TableMaps {
 public:
  explicit TableMaps(staging::Filter filter) : filter_(std::move(filter)) {}

  // Throws kCorruptData, and kUnsupportedEvent for an unknown column type in a table that is kept.
  void Bind(const Event& table_map);

  // Null if the id is not bound. The table lives until Clear.
  [[nodiscard]] const TableMap* Find(std::uint64_t id) const;

  // Ids and descriptions only ever grow in number, so they are forgotten now and then, between transactions.
  [[nodiscard]] bool is_crowded() const { return by_id_.size() > 8192 || by_description_.size() > 2048; }
  void Clear();

 private:
  using Descriptions = std::map<std::string, TableMap, std::less<>>;

  TableMap Parse(std::string_view description);

  staging::Filter filter_;
  Descriptions by_description_;
  std::unordered_map<std::uint64_t, const Descriptions::value_type*> by_id_;
  std::uint32_t slots_ = 0;
};

inline constexpr std::size_t kTableIdSize = 6;

}  // namespace binlogsync::binlog
