#pragma once

#include "target/sql/bound_table.h"

// Brings tables from one definition to another, by what the catalogue says of them now. Nothing here is journalled.
namespace binlogsync::sql {

bool SameType(const ActualColumn& one, const ActualColumn& other);

// What a column that `was` maps to becomes when `now` maps to it. A type or a NOT NULL of the user's choice stays.
ActualColumn FollowedColumn(const Dialect& dialect, const ActualColumn& actual, const Layout& was,
                            std::uint32_t old_place, const Layout& now, std::uint32_t place);

// Where `before` has the source column that `after` has at `place`.
std::optional<std::uint32_t> PlaceByName(const Layout& before, const Layout& after, std::uint32_t place);

// The indexes that `layout` asks for, the key's first. `columns` are the target's for the layout's.
std::vector<ActualIndex> PlanIndexes(const Dialect& dialect, const Layout& layout,
                                     std::span<const ActualColumn> columns, bool is_marked, bool key_alone);

// Drops binlogsync's indexes that are not planned, and adds those that no index serves for.
std::vector<Edit> IndexEdits(const Dialect& dialect, const ActualTable& table, const std::vector<ActualIndex>& planned);

// Puts the table's columns in the order of `wanted`, with their types, and adds those that it lacks. Others stay.
// `dropped` are columns that other edits of the same statement remove.
std::vector<Edit> ColumnEdits(const Dialect& dialect, const ActualTable& table, const std::vector<ActualColumn>& wanted,
                              const std::vector<std::string>& dropped);

// Drops the columns, and binlogsync's indexes on them.
std::vector<Edit> DropEdits(const ActualTable& table, const std::vector<std::string>& columns);

// In any order. Returns the table as it is then.
ActualTable RunEdits(Driver& driver, const ActualTable& table, std::vector<Edit> edits);

// Gives an empty table just the columns of `shape`, and its indexes as those of binlogsync's own.
void Reshape(Driver& driver, const ActualTable& shape);

// "INSERT INTO ... SELECT ... FROM ..." for the columns of `into` that can be written.
std::string CopyRowsSql(const Dialect& dialect, const ActualTable& into, const Place& from);

// Runs IndexEdits, but leaves a primary key that no other replaces: a copy job plans none for a table that it adds to.
void BuildPlannedIndexes(Driver& driver, const ActualTable& table, const std::vector<ActualIndex>& planned);

// Builds the layout's indexes that the table lacks, and drops those of binlogsync's that it no longer needs.
void BuildLayoutIndexes(Driver& driver, const Layout& layout, const Place& place);

}  // namespace binlogsync::sql
