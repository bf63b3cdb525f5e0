#pragma once

// The members by which tables and layouts are stored.

#include "common/model/json.h"
#include "common/model/layout.h"

namespace binlogsync {

BOOST_DESCRIBE_STRUCT(Column, (),
                      (name, type, length, scale, is_unsigned, nullable, generated, charset, collation, labels,
                       unsure_labels, default_value, auto_increment, invisible, is_virtual, generation))
BOOST_DESCRIBE_STRUCT(IndexPart, (), (column, prefix, descending))
BOOST_DESCRIBE_STRUCT(Index, (), (name, kind, parts, implied))
BOOST_DESCRIBE_STRUCT(ForeignKey, (), (name, columns, parent, parent_columns, on_delete, on_update))
BOOST_DESCRIBE_STRUCT(Table, (),
                      (name, columns, indexes, foreign_keys, engine, charset, collation, hidden_columns, row_end))
BOOST_DESCRIBE_STRUCT(LayoutColumn, (), (name, source, source_place, type_override, actual_charset))
BOOST_DESCRIBE_STRUCT(GreenplumOptions::Partitions, (), (column, start, end, every))
BOOST_DESCRIBE_STRUCT(GreenplumOptions, (),
                      (storage, compression, compression_level, distribution, distributed_by, partitions))
BOOST_DESCRIBE_STRUCT(Layout, (), (source, schema, name, columns, key, indexes, lookups, zero_dates_as_null, greenplum))

}  // namespace binlogsync
