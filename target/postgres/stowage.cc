#include "target/postgres/stowage.h"

#include <fmt/core.h>

namespace binlogsync::postgres {

Stowage::Stowage(Session& session, const BoundTable& table, const ColumnArrays& like)
    : session_(session), table_(table) {
  std::string columns;
  for (std::size_t place = 0; place < like.wires().size(); ++place) {
    columns += fmt::format("{}c{} {}", place == 0 ? "" : ", ", place, UnsizedType(like.wires()[place].type));
  }
  // One serves a whole transaction, in which each would take locks of its own.
  table_.given_in = fmt::format("pg_temp.given_{}_{:016x}", table.oid, std::hash<std::string>()(columns));
  session_.Queue(
      {.query = {fmt::format("CREATE TEMP TABLE IF NOT EXISTS {} ({}) ON COMMIT DROP", table_.given_in, columns)},
       .table = table_.source_name});
}

void Stowage::Add(ColumnArrays& arrays) {
  Step step{.query = {fmt::format("COPY {} FROM STDIN (FORMAT binary)", table_.given_in)},
            .is_copy = true,
            .table = table_.source_name};
  step.buffers.push_back(arrays.TakeAsCopy());
  session_.Queue(std::move(step));
}

Step Stowage::ClearStep() const { return {.query = {"TRUNCATE " + table_.given_in}}; }

}  // namespace binlogsync::postgres
