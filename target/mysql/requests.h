#pragma once

#include "target/sql/driver.h"

namespace binlogsync::mysql {

// One statement as it is sent.
struct Request {
  struct Argument {
    enum class Type : std::uint8_t { kNull, kSigned, kUnsigned, kDouble, kUtf8, kBytes };

    Type type = Type::kNull;
    std::size_t size = 0;  // Of its part of `bytes`.
  };

  std::string sql;
  std::vector<Argument> arguments;  // One for each marker. With none, it needs no preparing.
  std::string bytes;
  std::size_t rows = 0;
  std::size_t invalid_enums = 0;  // Values that the server takes only outside strict mode, each with a warning.
  std::string refusal;            // Why it must not be sent, if a value is known not to fit.
};

// Cuts a statement for many rows into requests that fit the server's packets. Many rows go through a prepared
// statement, which spares the server parsing them. A few go as text, which spares it the preparing.
std::vector<Request> PlanRequests(const sql::Statement& statement, sql::Rows rows, std::size_t packet_bytes);

// The statement for all the rows, as text.
std::string WithLiterals(const sql::Statement& statement, sql::Rows rows);

}  // namespace binlogsync::mysql
