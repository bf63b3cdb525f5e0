#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace binlogsync {

// In UTF-8, and in lower case where the source has lower_case_table_names set.
struct TableName {
  std::string database;
  std::string table;

  [[nodiscard]] std::string ToString() const { return database + "." + table; }
  auto operator<=>(const TableName&) const = default;
};

// A UTF-8 name in lower case, as the server compares the names of columns and indexes.
std::string LowerName(std::string_view name);

bool SameName(std::string_view left, std::string_view right);

// The numbers are stored in the target's bookkeeping: add at the end only.
enum class ColumnType : std::uint8_t {
  kInteger,
  kDecimal,
  kFloat,
  kDouble,
  kBit,
  kYear,
  kDate,
  kDateTime,
  kTimestamp,
  kTime,
  kChar,
  kVarchar,
  kText,  // MariaDB's JSON too.
  kBinary,
  kVarbinary,
  kBlob,
  kEnum,
  kSet,
  kJson,
  kGeometry,
  kUuid,
  kInet4,
  kInet6,
  kVector,
};

struct Column {
  std::string name;
  ColumnType type = ColumnType::kInteger;
  // Bytes of an integer (1, 2, 3, 4, 8), of a binary string, and at most of a TEXT or BLOB (255 to 4294967295);
  // characters of CHAR and VARCHAR; digits of a DECIMAL or FLOAT(M,D); bits of a BIT; dimensions of a VECTOR.
  std::uint32_t length = 0;
  std::uint32_t scale = 0;  // Digits after the point, of a DECIMAL, a FLOAT(M,D) or seconds.
  bool is_unsigned = false;
  bool nullable = true;
  bool generated = false;
  std::string charset;              // Of text, ENUM and SET; lower case, "utf8mb3" for "utf8".
  std::string collation;            // Likewise.
  std::vector<std::string> labels;  // Of ENUM and SET, in UTF-8.
  // Places in `labels` where a '?' may stand for a character that the source's catalogue cannot show.
  std::vector<std::uint32_t> unsure_labels;
  // What a row gets that does not name the column, in the form of AppendValue. Empty if it is not a known constant.
  std::string default_value;
  bool auto_increment = false;
  bool invisible = false;
  bool is_virtual = false;  // Generated and not stored.
  std::string generation;   // A generated column's expression, in a form that serves only to compare.

  bool operator==(const Column&) const = default;
};

struct IndexPart {
  std::string column;        // As the Column spells it. Empty for an expression.
  std::uint32_t prefix = 0;  // Zero for the whole value.
  bool descending = false;

  bool operator==(const IndexPart&) const = default;
};

// Stored: add at the end only.
enum class IndexKind : std::uint8_t { kPrimary, kUnique, kPlain, kFullText, kSpatial, kVector };

struct Index {
  std::string name;
  IndexKind kind = IndexKind::kPlain;
  std::vector<IndexPart> parts;
  bool implied = false;  // Made by the server for a foreign key; it goes when another index can serve.

  bool operator==(const Index&) const = default;
};

// Stored: add at the end only. kNone stands for RESTRICT and NO ACTION too.
enum class ForeignKeyAction : std::uint8_t { kNone, kCascade, kSetNull };

struct ForeignKey {
  std::string name;
  std::vector<std::string> columns;
  TableName parent;
  std::vector<std::string> parent_columns;  // Match them with FindColumn: the letter case may differ.
  ForeignKeyAction on_delete = ForeignKeyAction::kNone;
  ForeignKeyAction on_update = ForeignKeyAction::kNone;

  // Whether a change of a parent row can change rows of this table.
  [[nodiscard]] bool acts() const {
    return on_delete != ForeignKeyAction::kNone || on_update != ForeignKeyAction::kNone;
  }

  bool operator==(const ForeignKey&) const = default;
};

// A source table's definition at one position of the binlog.
struct Table {
  TableName name;
  std::vector<Column> columns;  // In the order of row images, invisible and generated ones included.
  std::vector<Index> indexes;   // In the server's order.
  std::vector<ForeignKey> foreign_keys;
  std::string engine;  // Lower case.
  std::string charset;
  std::string collation;
  // How many columns the server may log after `columns`: functional indexes, long unique hashes, implicit versioning.
  std::uint32_t hidden_columns = 0;
  // With system versioning, the place in row images of the column that ends a row's life.
  std::optional<std::uint32_t> row_end;

  // Ignores letter case, as the server does.
  [[nodiscard]] std::optional<std::size_t> FindColumn(std::string_view column_name) const;

  // The places of the columns that identify a row: the primary key, or else the NOT NULL unique key that the server
  // takes for it, or else any other NOT NULL unique key. Empty if rows may repeat.
  [[nodiscard]] std::vector<std::size_t> Key() const;

  bool operator==(const Table&) const = default;
};

}  // namespace binlogsync
