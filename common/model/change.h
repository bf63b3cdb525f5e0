#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/model/position.h"
#include "common/model/table.h"

// The records that the miner stages and the loader applies. They hold committed work only, in commit order: rolled
// back rows are gone, and an XA transaction stands where it was committed.
namespace binlogsync {

// Opens a transaction, which lasts to the next one or to the end of its last segment.
struct TransactionStart {
  TransactionId id;
  std::int64_t time = 0;  // Unix microseconds by the source's clock.
};

// What a TABLE_MAP event tells of a column, as far as it can be held against a definition.
struct LoggedColumn {
  // kInteger, kDecimal, kFloat, kDouble, kBit, kYear, the four temporal types, kEnum, kSet, kJson, kGeometry, kVector;
  // kBinary for every fixed-size string, kVarbinary for every varying one, kBlob for TEXT and BLOB.
  ColumnType type = ColumnType::kInteger;
  std::uint32_t length = 0;  // As Column::length, but strings are measured in bytes; zero for other types.
  std::uint32_t scale = 0;   // As Column::scale.

  bool operator==(const LoggedColumn&) const = default;
};

// Binds `slot` to a table, to the end of the segment or until it is bound again. Slots are small numbers.
struct TableShape {
  std::uint32_t slot = 0;
  TableName name;
  std::vector<LoggedColumn> columns;
};

enum class RowOperation : std::uint8_t { kInsert = 0, kUpdate = 1, kDelete = 2 };

struct RowChanges {
  std::uint32_t slot = 0;
  RowOperation operation = RowOperation::kInsert;
  // Whether the source ran foreign key actions for these rows without logging their effects.
  bool unlogged_cascades = false;
  // Row images back to back, each with one AppendValue for every column of the shape. An update has two: before, after.
  // None if the binlog does not describe the rows.
  std::string_view images;
};

// What a statement's meaning depends on, besides its text.
struct SessionContext {
  std::string database;
  std::uint64_t sql_mode = 0;
  std::uint32_t client_collation = 0;      // The server's id of a collation of the character set that the text is in.
  std::uint32_t connection_collation = 0;  // Zero where the event does not say; so are the next two.
  std::uint32_t server_collation = 0;
  std::uint32_t utf8mb4_collation = 0;   // default_collation_for_utf8mb4.
  std::string character_set_collations;  // MariaDB 11.2 and later: "charset id=collation id", comma-separated.
  std::string time_zone;                 // Empty where the event does not say.
  std::int64_t time = 0;                 // NOW(), in Unix microseconds.
  std::optional<bool> explicit_defaults_for_timestamp;
  bool foreign_key_checks = true;
  bool is_mariadb = false;
  std::uint32_t server_version = 0;  // Of the server that wrote the event: 80402.
};

// DDL, or a write that was logged as a statement. MariaDB's two-phase ALTER appears once, at its commit.
struct Statement {
  std::string_view text;
  SessionContext session;
};

// Any table may have changed in a way that the binlog does not describe.
struct Gap {
  std::string_view reason;
};

using Change = std::variant<TransactionStart, TableShape, RowChanges, Statement, Gap>;

}  // namespace binlogsync
