#include "loader/state.h"

#include "common/model/layout_json.h"
#include "common/mysql/connection.h"

namespace binlogsync {

BOOST_DESCRIBE_STRUCT(StandingTable, (), (layout, adopted))

namespace snapshot {

BOOST_DESCRIBE_STRUCT(TableCopy, (), (definition, ranges, into))
BOOST_DESCRIBE_STRUCT(CopyPlan, (), (tables, low, exact))

}  // namespace snapshot

namespace loader {

BOOST_DESCRIBE_STRUCT(StreamCursor, (), (segment, at, applied_ahead))
BOOST_DESCRIBE_STRUCT(Checkpoint, (), (epoch, stream, catch_up, selection, mapping_fingerprint, stale_tables))
BOOST_DESCRIBE_STRUCT(TableState, (),
                      (name, phase, definition, target, filled, dropped_at_source, stale_reason, last_mismatch,
                       estimated_rows, released, renamed_from, renamed_at))
BOOST_DESCRIBE_STRUCT(CopyState, (), (names, plan, from, high))

std::string Serialize(const Checkpoint& checkpoint) { return ToJson(checkpoint); }
std::string Serialize(const TableState& table) { return ToJson(table); }
std::string Serialize(const CopyState& copy) { return ToJson(copy); }
Checkpoint ParseCheckpoint(std::string_view stored) { return FromJson<Checkpoint>(stored); }
TableState ParseTableState(std::string_view stored) { return FromJson<TableState>(stored); }
CopyState ParseCopyState(std::string_view stored) { return FromJson<CopyState>(stored); }

std::string RecordName(const TableName& name) { return mysql::QuoteName(name); }

}  // namespace loader
}  // namespace binlogsync
