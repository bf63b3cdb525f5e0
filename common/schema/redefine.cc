#include "common/schema/redefine.h"

#include <algorithm>

#include "common/schema/keys.h"
#include "common/schema/stored_value.h"

namespace binlogsync::schema {
namespace {

// Removes the conditional items for which `is_void` holds, given the items that were kept before them.
template <class Item, class Test>
void EraseVoid(std::vector<Item>& items, Test is_void) {
  std::vector<Item> kept;
  for (const Item& item : items) {
    if (!item.conditional || !is_void(item, kept)) kept.push_back(item);
  }
  items = std::move(kept);
}

std::string NameToTest(const Index& index) {
  if (index.kind == IndexKind::kPrimary) return "PRIMARY";
  return index.name.empty() && !index.parts.empty() ? index.parts[0].column : index.name;
}

// IF EXISTS and IF NOT EXISTS look at the table as it was before the statement.
void ResolveConditions(TableSpec& spec, const Table& before) {
  using enum DropSpec::Kind;
  EraseVoid(spec.columns, [&](const ColumnSpec& column, const auto& earlier) {
    if (!column.replaces.empty()) return !before.FindColumn(column.replaces);
    return before.FindColumn(column.column.name) || std::ranges::any_of(earlier, [&](const ColumnSpec& each) {
             return SameName(each.column.name, column.column.name);
           });
  });
  EraseVoid(spec.column_edits, [&](const ColumnEdit& edit, const auto&) { return !before.FindColumn(edit.column); });
  EraseVoid(spec.index_renames,
            [&](const IndexRename& rename, const auto&) { return !FindNamed(before.indexes, rename.from); });
  EraseVoid(spec.drops, [&](const DropSpec& drop, const auto& earlier) {
    if (std::ranges::any_of(
            earlier, [&](const DropSpec& each) { return each.kind == drop.kind && SameName(each.name, drop.name); })) {
      return true;
    }
    if (drop.kind == kColumn) return !before.FindColumn(drop.name);
    if (drop.kind == kIndex) return !FindNamed(before.indexes, drop.name);
    return drop.kind == kForeignKey && !FindNamed(before.foreign_keys, drop.name);
  });
  const auto has_foreign_key = [&](const std::string& name) {
    return FindNamed(before.foreign_keys, name) != nullptr && !spec.Drops(kForeignKey, name);
  };
  EraseVoid(spec.foreign_keys,
            [&](const ForeignKeySpec& added, const auto&) { return has_foreign_key(added.key.name); });
  EraseVoid(spec.indexes, [&](const IndexSpec& added, const auto& earlier) {
    const std::string name = NameToTest(added.index);
    return (added.index.implied && has_foreign_key(added.index.name)) ||
           (FindNamed(before.indexes, name) != nullptr && !spec.Drops(kIndex, name)) ||
           std::ranges::any_of(earlier, [&](const IndexSpec& each) {
             return each.index.kind == added.index.kind && SameName(NameToTest(each.index), name);
           });
  });
}

std::string TableCollation(const CharsetSpec& spec, const Table& before, const Catalog& catalog,
                           const Dialect& dialect) {
  if (spec.charset != "default") return ResolveCollation(spec, before.collation, dialect);
  return ResolveCollation(spec, catalog.database_collation(before.name.database), dialect);
}

// Whether the server surely wrote the definition anew, as it does not for a bare RENAME or a partition's upkeep.
bool ChangesDefinition(const TableSpec& spec) {
  return !spec.columns.empty() || !spec.column_edits.empty() || !spec.indexes.empty() || !spec.drops.empty() ||
         !spec.convert_to.empty() || spec.is_copy;
}

// MariaDB reads a BLOB's default anew in the table's character set, where even ASCII may take several bytes.
bool HasWideBlobDefault(const Column& column, const Table& table, const Dialect& dialect) {
  return dialect.is_mariadb() && column.type == ColumnType::kBlob && column.default_value != ImplicitValue(column) &&
         !table.charset.empty() && text::Charset::Named(table.charset).space().size() > 1;
}

void SetVersioning(Table& table, const Table& before, const TableSpec& spec) {
  if (!spec.versioned.value_or(before.row_end.has_value())) return;
  const auto declared = std::ranges::find(table.columns, kRowEnd, &Column::generation);
  if (declared != table.columns.end()) {
    table.row_end = declared - table.columns.begin();
  } else {
    table.row_end = table.columns.size() + 1;
    table.hidden_columns += 2;
  }
}

}  // namespace

Redefinition Redefine(const Table& before, TableSpec spec, const Catalog& catalog, const Dialect& dialect) {
  ResolveConditions(spec, before);
  Table table{.name = before.name, .engine = spec.engine.empty() ? before.engine : spec.engine};
  const bool converts = !spec.convert_to.empty();
  const std::string converted = converts ? TableCollation(spec.convert_to, before, catalog, dialect) : "";
  if (converts && converted.empty()) Unreadable("the character set that it was converted to is not known");
  table.collation = converts && spec.default_charset.empty()
                        ? converted
                        : TableCollation(spec.default_charset, before, catalog, dialect);
  if (converts && table.collation != converted && !dialect.is_mariadb()) {
    Unreadable("it was converted to one collation and given another");
  }
  table.charset = text::CharsetOfCollation(table.collation);

  std::vector<ColumnDraft> drafts = DraftColumns(before, spec, table.collation, converted, dialect);
  for (const ColumnDraft& draft : drafts) table.columns.push_back(draft.column);
  for (const PeriodSpec& period : spec.periods) {
    for (const std::string& name : period.columns) {
      if (const auto place = table.FindColumn(name)) table.columns[*place].nullable = false;
    }
  }
  SetVersioning(table, before, spec);
  SetIndexes(table, before, spec, drafts, dialect);
  SetForeignKeys(table, before, spec, drafts, catalog, dialect);

  std::vector<ColumnOrigin> origins;
  for (std::size_t place = 0; place < drafts.size(); ++place) {
    ColumnDraft& draft = drafts[place];
    draft.column.nullable = table.columns[place].nullable;
    SettleDefault(draft, dialect);
    if (!draft.has_new_default) ReprintDefault(draft.column, ChangesDefinition(spec));
    origins.push_back({draft.place_before, draft.place_before ? "" : FillOf(draft, dialect)});
    if (HasWideBlobDefault(draft.column, table, dialect)) {
      draft.column.default_value.clear();
      origins.back().fill.clear();
    }
    table.columns[place] = std::move(draft.column);
  }
  return {std::move(table), std::move(origins)};
}

Table Define(TableSpec spec, const Catalog& catalog, const Dialect& dialect) {
  const Table blank{.name = spec.name,
                    .engine = LowerName(catalog.default_engine),
                    .collation = catalog.database_collation(spec.name.database)};
  Table table = Redefine(blank, std::move(spec), catalog, dialect).table;
  if (table.columns.empty()) Unreadable("it has no columns");
  return table;
}

Table ParseShownTable(const TableName& name, std::string_view shown, bool is_mariadb, std::uint32_t server_version) {
  try {
    Dialect dialect(
        {.database = name.database, .time_zone = "+00:00", .is_mariadb = is_mariadb, .server_version = server_version});
    dialect.MarkPrinted();
    Tokens tokens(shown, dialect);
    tokens.Expect("CREATE TABLE");
    tokens.QualifiedName();
    TableSpec spec{.name = name};
    ParseCreateBody(tokens, spec);
    return Define(std::move(spec), {.database_collation = [](const std::string&) { return std::string(); }}, dialect);
  } catch (const Error& error) {
    throw Error(ErrorCode::kSchemaMismatch, "cannot read the definition of " + name.ToString() + ": " + error.what(),
                "leave the table out with `exclude`");
  }
}

}  // namespace binlogsync::schema
