#include "common/schema/columns.h"

#include <algorithm>

#include "common/schema/column_types.h"
#include "common/schema/stored_value.h"

namespace binlogsync::schema {
namespace {

using Drafts = std::vector<ColumnDraft>;

std::uint32_t LargeSizeFor(std::uint64_t bytes) {
  for (const std::uint32_t size : {0xFFU, 0xFFFFU, 0xFFFFFFU}) {
    if (bytes <= size) return size;
  }
  return 0xFFFFFFFF;
}

// Also makes the changes of type that the character set brings. `least_length` is in characters.
void SetCollation(Column& column, const std::string& collation, std::optional<std::uint32_t> least_length,
                  const Dialect& dialect) {
  using enum ColumnType;
  const std::string charset = text::CharsetOfCollation(collation);
  if (charset.empty()) Unreadable("the character set of column " + column.name + " is not known");
  if (charset == "binary" && IsText(column.type)) {
    column.type = column.type == kChar ? kBinary : column.type == kVarchar ? kVarbinary : kBlob;
  }
  column.charset = IsBinary(column.type) ? "" : charset;
  column.collation = IsBinary(column.type) ? "" : collation;
  const std::uint64_t most_varying_bytes = dialect.is_mariadb() ? 65532 : 65535;
  if ((column.type == kVarchar || column.type == kVarbinary) && MostBytes(column) > most_varying_bytes) {
    column.length = LargeSizeFor(MostBytes(column));
    column.type = column.type == kVarchar ? kText : kBlob;
  } else if (IsLarge(column.type) && least_length) {
    column.length = LargeSizeFor(std::uint64_t{*least_length} * text::MostBytesPerCharacter(charset));
  }
}

void SetLabels(Column& column, const std::vector<Literal>& literals, const Dialect& dialect) {
  const bool is_binary = column.charset == "binary";
  for (const Literal& literal : literals) {
    auto label = literal.kind == Literal::Kind::kNull ? "" : LiteralText(literal, column.charset);
    if (is_binary) label = text::ToUtf8("binary", literal.text).text;
    if (!label) Unreadable("a label of column " + column.name + " is not valid text");
    if (!is_binary) {
      label = text::ToUtf8(column.charset, text::FromUtf8(column.charset, *label).text).text;
      label->erase(label->find_last_not_of(' ') + 1);
    }
    if (dialect.printed && (is_binary || HoldsAllUnicode(column.charset)) && label->find('?') != std::string::npos) {
      column.unsure_labels.push_back(static_cast<std::uint32_t>(column.labels.size()));
    }
    column.labels.push_back(std::move(*label));
  }
}

Column DefinedColumn(const ColumnSpec& spec, const std::string& table_collation, const std::string& converted_collation,
                     const Dialect& dialect) {
  Column column = spec.column;
  if (!converted_collation.empty() && dialect.IsMySqlFrom(80000) && IsLarge(column.type) &&
      (column.length == 0xFF || spec.default_value)) {
    Unreadable("beside CONVERT TO, MySQL may give column " + column.name + " another size than it names");
  }
  if (IsBinary(column.type)) {
    SetCollation(column, "binary", spec.least_length, dialect);
  } else if (IsText(column.type) || HasLabels(column.type)) {
    std::string collation = ResolveCollation(spec.charset, table_collation, dialect);
    if (!converted_collation.empty() && collation != "binary") {
      // The servers disagree on whether the column's own choice stands.
      if (!spec.charset.empty() && collation != converted_collation) {
        Unreadable("column " + column.name + " has its own character set beside CONVERT TO");
      }
      collation = converted_collation;
    }
    SetCollation(column, collation, spec.least_length, dialect);
    SetLabels(column, spec.labels, dialect);
  }
  const bool is_old_timestamp =
      column.type == ColumnType::kTimestamp && !column.generated && !dialect.HasExplicitTimestampDefaults();
  column.nullable = spec.nullable.value_or(!is_old_timestamp);
  return column;
}

void ConvertColumn(Column& column, const std::string& collation, const Dialect& dialect) {
  if (column.charset.empty() || column.charset == "binary") return;
  const Column before = column;
  SetCollation(column, collation, before.length / text::MostBytesPerCharacter(before.charset), dialect);
  column.default_value = ConvertedDefault(before, column);
  if (column.charset == before.charset) return;
  // The default of a TEXT is an expression, which is not converted but read anew.
  if (IsLarge(before.type) && before.default_value != ImplicitValue(before)) column.default_value.clear();
  // The server keeps the bytes of labels and reads them in the new character set.
  for (const std::string& label : column.labels) {
    if (text::FromUtf8(before.charset, label).text != text::FromUtf8(column.charset, label).text) {
      Unreadable("the labels of column " + column.name + " were read in another character set");
    }
  }
  if (!column.unsure_labels.empty()) Unreadable("the labels of column " + column.name + " are not fully known");
}

Drafts::iterator FindDraft(Drafts& drafts, const std::string& name) {
  return std::ranges::find_if(drafts, [&](const ColumnDraft& each) { return SameName(each.column.name, name); });
}

// The columns that are not dropped, in their old order and under their new names.
Drafts KeptColumns(const Table& before, const TableSpec& spec) {
  Drafts drafts;
  for (std::size_t place = 0; place < before.columns.size(); ++place) drafts.push_back({before.columns[place], place});
  for (const DropSpec& drop : spec.drops) {
    if (drop.kind != DropSpec::Kind::kColumn) continue;
    const auto found = FindDraft(drafts, drop.name);
    if (found == drafts.end()) Unreadable("column " + drop.name + " is not in the known definition");
    drafts.erase(found);
  }
  const auto by_old_name = [&](const std::string& name) -> ColumnDraft& {
    const auto found = std::ranges::find(drafts, before.FindColumn(name), &ColumnDraft::place_before);
    if (found == drafts.end() || found->spec != nullptr)
      Unreadable("column " + name + " is changed twice, or is not known");
    return *found;
  };
  for (const ColumnSpec& column : spec.columns) {
    if (column.replaces.empty()) continue;
    ColumnDraft& draft = by_old_name(column.replaces);
    draft.spec = &column;
    draft.column.name = column.column.name;
  }
  for (const ColumnEdit& edit : spec.column_edits) {
    if (!edit.new_name.empty()) by_old_name(edit.column).column.name = edit.new_name;
  }
  return drafts;
}

// Clauses take their places in the statement's order, and AFTER goes by the new names.
void PlaceColumns(Drafts& drafts, const TableSpec& spec) {
  for (const ColumnSpec& column : spec.columns) {
    ColumnDraft draft{.column = column.column, .spec = &column};
    if (!column.replaces.empty()) {
      if (!column.first && column.after.empty()) continue;
      const auto kept = std::ranges::find(drafts, &column, &ColumnDraft::spec);
      draft = std::move(*kept);
      drafts.erase(kept);
    }
    auto place = column.first ? drafts.begin() : drafts.end();
    if (!column.after.empty()) {
      place = FindDraft(drafts, column.after);
      if (place == drafts.end()) Unreadable("column " + column.after + " is not in the known definition");
      ++place;
    }
    drafts.insert(place, std::move(draft));
  }
}

void ApplyEdits(Drafts& drafts, const TableSpec& spec, const Dialect& dialect) {
  for (const ColumnEdit& edit : spec.column_edits) {
    if (!edit.new_name.empty()) continue;
    const auto found = FindDraft(drafts, edit.column);
    if (found == drafts.end()) Unreadable("column " + edit.column + " is not in the known definition");
    if (edit.invisible) {
      found->column.invisible = *edit.invisible;
      continue;
    }
    // MariaDB keeps a CURRENT_TIMESTAMP from the same statement, unless its precision made it an expression.
    if (found->new_default && found->new_default->kind == Literal::Kind::kNow) {
      Unreadable("column " + edit.column + " was given the clock as its default and then another");
    }
    found->has_new_default = true;
    found->new_default = edit.default_value;
  }
  if (dialect.HasExplicitTimestampDefaults()) return;
  const auto first =
      std::ranges::find(drafts, ColumnType::kTimestamp, [](const auto& each) { return each.column.type; });
  if (first != drafts.end() && first->spec != nullptr && !first->column.nullable && !first->new_default &&
      !first->spec->on_update) {
    first->new_default = Literal{.kind = Literal::Kind::kNow, .precision = first->column.scale};
  }
}

bool IsGeneratedKey(const Column& column) {
  return SameName(column.name, "my_row_id") && column.invisible && column.auto_increment && column.is_unsigned &&
         column.length == 8;
}

// With a primary key that looks like one that MySQL generates, FIRST means second.
void KeepGeneratedKeyFirst(Drafts& drafts, const Table& before, const TableSpec& spec) {
  if (before.columns.empty() || !IsGeneratedKey(before.columns[0]) || before.Key() != std::vector<std::size_t>{0})
    return;
  const auto key = std::ranges::find(drafts, std::optional<std::size_t>(0), &ColumnDraft::place_before);
  const bool ends_in_innodb = (spec.engine.empty() ? before.engine : spec.engine) == "innodb";
  if (key == drafts.begin() || key == drafts.end() || !ends_in_innodb) return;
  if (before.engine != "innodb" || key->spec != nullptr || !IsGeneratedKey(key->column) ||
      spec.Drops(DropSpec::Kind::kIndex, "PRIMARY") || before.indexes[0].kind != IndexKind::kPrimary) {
    Unreadable("its generated primary key was changed while columns moved");
  }
  std::rotate(drafts.begin(), key, key + 1);
}

bool Varies(const Literal& literal, const Column& column, const Dialect& dialect) {
  if (literal.kind == Literal::Kind::kNow || literal.kind == Literal::Kind::kToday) return true;
  // MySQL evaluates brackets for each row: in that session's zone, and never rounded as by ReprintDefault.
  return literal.in_brackets && !dialect.is_mariadb() &&
         (column.type == ColumnType::kTimestamp || column.type == ColumnType::kFloat);
}

// MariaDB rewrites the expressions that name a renamed column.
void RenameInGeneration(std::string& generation, const Table& before, const Drafts& drafts) {
  for (std::size_t at = generation.find('`'); at != std::string::npos; at = generation.find('`', at)) {
    std::string term = generation.substr(at, generation.find('`', at + 1) + 1 - at);
    const auto named = std::ranges::find_if(drafts, [&](const ColumnDraft& each) {
      return each.place_before && GenerationTerm(before.columns[*each.place_before].name) == term;
    });
    if (named != drafts.end()) {
      const std::size_t old_size = term.size();
      term = GenerationTerm(named->column.name);
      generation.replace(at, old_size, term);
    }
    at += std::max<std::size_t>(term.size(), 1);
  }
}

}  // namespace

std::string ResolveCollation(const CharsetSpec& spec, const std::string& inherited, const Dialect& dialect) {
  const bool names_collation = !spec.collation.empty() && spec.collation != "default";
  if (names_collation && !text::CharsetOfCollation(spec.collation).empty()) return spec.collation;
  const bool names_charset = !spec.charset.empty() && spec.charset != "default";
  if (!names_charset && (inherited.empty() || (spec.collation.empty() && !spec.binary_collation))) return inherited;
  std::string charset = names_charset ? spec.charset : text::CharsetOfCollation(inherited);
  if (!text::IsCharset(charset)) return "";
  if (charset == "binary") return charset;
  // MariaDB has names that serve several character sets, such as uca1400_ai_ci.
  if (names_collation) return charset + "_" + spec.collation;
  return spec.binary_collation ? charset + "_bin" : dialect.DefaultCollation(charset);
}

Drafts DraftColumns(const Table& before, const TableSpec& spec, const std::string& table_collation,
                    const std::string& converted_collation, const Dialect& dialect) {
  Drafts drafts = KeptColumns(before, spec);
  PlaceColumns(drafts, spec);
  for (ColumnDraft& draft : drafts) {
    if (draft.spec != nullptr) {
      draft.column = DefinedColumn(*draft.spec, table_collation, converted_collation, dialect);
      draft.has_new_default = true;
      draft.new_default = draft.spec->default_value;
    } else {
      if (!converted_collation.empty()) ConvertColumn(draft.column, converted_collation, dialect);
      RenameInGeneration(draft.column.generation, before, drafts);
    }
  }
  ApplyEdits(drafts, spec, dialect);
  if (dialect.IsMySqlFrom(80030)) KeepGeneratedKeyFirst(drafts, before, spec);
  return drafts;
}

void SettleDefault(ColumnDraft& draft, const Dialect& dialect) {
  Column& column = draft.column;
  if (column.generated || column.auto_increment || (draft.new_default && Varies(*draft.new_default, column, dialect))) {
    column.default_value.clear();
  } else if (draft.new_default) {
    column.default_value = StoredValue(*draft.new_default, column, dialect);
  } else if (draft.has_new_default || column.default_value == Encoded(Value::Null())) {
    column.default_value = ImplicitValue(column);
  }
}

std::string FillOf(const ColumnDraft& draft, const Dialect& dialect) {
  if (draft.column.generated || draft.column.auto_increment) return "";
  return draft.new_default ? StoredValue(*draft.new_default, draft.column, dialect) : draft.column.default_value;
}

}  // namespace binlogsync::schema
