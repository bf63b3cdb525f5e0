#pragma once

#include <cstdint>
#include <string>

#include "common/model/error.h"
#include "common/schema/catalog.h"

namespace binlogsync::schema {

// Gives up on a statement or a clause. The reason reaches logs, so it holds no statement text bar names.
[[noreturn]] inline void Unreadable(const std::string& reason) { throw Error(ErrorCode::kSchemaMismatch, reason); }

// The numbers of bits of sql_mode that mean the same on every server.
enum class SqlMode : std::uint8_t {
  kRealAsFloat = 0,
  kAnsiQuotes = 2,
  kOracle = 9,
  kMsSql = 10,
  kMaxDb = 12,
  kNoBackslashEscapes = 20,
  kStrictTransTables = 21,
  kStrictAllTables = 22,
  kPadCharToFullLength = 31,
};

// All that decides how a text is read and what it means.
struct Dialect {
  explicit Dialect(const SessionContext& context);

  // The server printed the text: it is in UTF-8, and may have lost characters and digits.
  void MarkPrinted();

  [[nodiscard]] bool Has(SqlMode mode) const { return Bit(static_cast<unsigned>(mode)); }
  [[nodiscard]] bool is_mariadb() const { return session.is_mariadb; }
  [[nodiscard]] bool IsMySqlFrom(std::uint32_t version) const {
    return !is_mariadb() && session.server_version >= version;
  }
  [[nodiscard]] bool IsOracle() const { return is_mariadb() && Has(SqlMode::kOracle); }
  [[nodiscard]] bool IsStrict() const { return Has(SqlMode::kStrictTransTables) || Has(SqlMode::kStrictAllTables); }
  [[nodiscard]] bool EmptyTextIsNull() const { return is_mariadb() && !printed && Bit(32); }
  // By TIME_ROUND_FRACTIONAL on MariaDB, and TIME_TRUNCATE_FRACTIONAL on MySQL.
  [[nodiscard]] bool RoundsSeconds() const { return is_mariadb() ? Bit(34) : !Bit(32); }
  [[nodiscard]] bool HasExplicitTimestampDefaults() const;

  // What CHARACTER SET without COLLATE gives.
  [[nodiscard]] std::string DefaultCollation(const std::string& charset) const;

  SessionContext session;
  std::string client_charset;
  std::string connection_charset;
  bool printed = false;
  bool ignore_name_case = false;
  ZoneConverter convert_zone;

 private:
  [[nodiscard]] bool Bit(unsigned number) const { return ((session.sql_mode >> number) & 1U) != 0; }
};

}  // namespace binlogsync::schema
