#pragma once

#include <string>

#include "target/sql/driver.h"

namespace binlogsync::odbc {

// One record of what a driver says about a call.
struct Diagnostic {
  std::string state;  // SQLSTATE.
  int native = 0;     // The server's own number.
  std::string message;
};

// Whether it tells of a statement that failed, whatever its SQLSTATE and the call's result say.
bool IsServerError(const Diagnostic& diagnostic);

// Whether it is known to leave a write whole. Any other record counts as a refusal.
bool IsHarmless(const Diagnostic& diagnostic);

// Its cause is the message's first line, without the drivers' tags and without `password`. Where it may be about a row,
// what it quotes is left out too, unless that is known to be a name.
sql::DriverError ErrorOf(const Diagnostic& diagnostic, const std::string& password, bool carried_rows);

}  // namespace binlogsync::odbc
