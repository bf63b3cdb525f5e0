#pragma once

#include "common/schema/catalog.h"
#include "loader/copies.h"
#include "loader/tables.h"

// A pipeline that begins at source.start_at takes over tables that something else has filled, and knows only the
// definitions that they had at its first start. The binlog between those two points is the overlap.
namespace binlogsync::loader {

// The position of source.start_at. Throws unless the source has it, between two transactions.
Position FindStart(mysql::Connection& source, const Config::Source::Start& start);

// Has the stale tables that exist in the target stream with the rows that they hold.
void AdoptAsTheyAre(Tables& tables);

// Deals with an effect of a statement in the overlap, unless it can be followed as usual: then it returns false.
bool FollowInOverlap(Tables& tables, Copies& copies, const schema::Effect& effect, const Statement& statement,
                     const TransactionId& transaction);

}  // namespace binlogsync::loader
