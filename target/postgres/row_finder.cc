#include "target/postgres/row_finder.h"

#include <fmt/core.h>

#include <array>

#include "common/model/random_name.h"
#include "common/service/log.h"
#include "target/postgres/indexes.h"
#include "target/postgres/row_sql.h"

namespace binlogsync::postgres {
namespace {

constexpr std::int64_t kLeastPagesToIndex = 512;
// Building the index costs about as much as this many scans.
constexpr int kScansBeforeIndex = 4;

}  // namespace

bool RowFinder::HasIndexFor(std::size_t rows, bool is_being_read) {
  const std::string hash = StoredRowHash(table_);
  if (hash.empty() || table_.placement.on_greenplum()) return false;
  const std::string prefix = RowHashIndexPrefix(table_);
  // Asked each time, because a rollback or the user may have removed it.
  const std::array query{Query{R"(
      SELECT pg_relation_size(oid) / 8192, pg_has_role(relowner, 'USAGE') AND NOT relhastriggers,
        (SELECT bool_or(indisvalid AND NOT indcheckxmin) FROM pg_index JOIN pg_class i ON i.oid = indexrelid
         WHERE indrelid = c.oid AND position($2 IN i.relname::text) = 1)
      FROM pg_class c WHERE oid = $1::oid AND relkind = 'r' AND NOT relhassubclass)",
                               {table_.oid, prefix}}};
  const Result facts = std::move(session_.Settled().RunPipelined(query)[0]);
  if (facts.rows() == 0) return false;
  if (!facts.IsNull(0, 2)) return facts.Integer(0, 2) != 0;

  const std::int64_t pages = facts.Integer(0, 0);
  if (pages >= kLeastPagesToIndex && static_cast<std::int64_t>(rows) < pages) ++wasteful_scans_;
  if (wasteful_scans_ >= kScansBeforeIndex && facts.Integer(0, 1) != 0 && !is_being_read) {
    log::Info("{} has no key and its rows keep changing, so it gets an index to find them by", table_.source_name);
    session_.Queue({.query = {fmt::format("CREATE INDEX {}{} ON {} ({})", prefix, RandomName(), table_.sql_name, hash)},
                    .table = table_.source_name});
    wasteful_scans_ = 0;
  }
  return false;
}

}  // namespace binlogsync::postgres
