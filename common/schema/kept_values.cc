#include "common/schema/kept_values.h"

#include <algorithm>
#include <array>
#include <set>

#include "common/schema/column_types.h"

namespace binlogsync::schema {
namespace {

// Whether the server fails a statement that would change a value.
bool RefusesLoss(const TableSpec& spec, const Dialect& dialect) { return dialect.IsStrict() && !spec.ignore; }

std::uint32_t DecimalDigits(const Column& integer) {
  constexpr std::array<std::uint32_t, 9> kSigned{0, 3, 5, 7, 10, 0, 0, 0, 19};
  constexpr std::array<std::uint32_t, 9> kUnsigned{0, 3, 5, 8, 10, 0, 0, 0, 20};
  return (integer.is_unsigned ? kUnsigned : kSigned).at(integer.length);
}

bool KeepsNumbers(const Column& from, const Column& to) {
  using enum ColumnType;
  if (to.is_unsigned && !from.is_unsigned) return false;
  const bool to_unrounded_real = (to.type == kFloat || to.type == kDouble) && to.length == 0;
  if (from.type == kInteger) {
    if (to.type == kInteger)
      return to.length > from.length || (to.length == from.length && to.is_unsigned == from.is_unsigned);
    if (to.type == kDecimal) return to.length - to.scale >= DecimalDigits(from);
    return to_unrounded_real && from.length <= (to.type == kFloat ? 3 : 4);
  }
  if (from.type == kDecimal) {
    if (to.type == kInteger) return from.scale == 0 && from.length < DecimalDigits(to);
    return to.type == kDecimal && to.scale >= from.scale && to.length - to.scale >= from.length - from.scale;
  }
  if (to_unrounded_real) return to.type == kDouble || from.type == kFloat;
  return to.type == from.type && from.length > 0 && to.length >= from.length && to.scale == from.scale;
}

bool KeepsCharacters(const std::string& from, const std::string& to, bool refuses_loss) {
  if (from == to) return true;
  if (from == "binary" || to == "binary") return false;
  // Other sets have codes that stand for no character, and become '?' unless the server refuses.
  if (from != "latin1" && from != "utf8mb3" && from != "utf8mb4" && !refuses_loss) return false;
  return HoldsAllUnicode(to) || from == "ascii" || ((to == "utf8mb3" || to == "ucs2") && !HoldsAllUnicode(from));
}

bool KeepsText(const Column& from, const Column& to, const Dialect& dialect) {
  using enum ColumnType;
  // CHAR drops trailing spaces, or in one mode hands on its padding.
  if (to.type == kChar && (from.type == kVarchar || from.type == kText)) return false;
  if (from.type == kChar && to.type != kChar && dialect.Has(SqlMode::kPadCharToFullLength)) return false;
  if (to.type != kText) return to.length >= MostCharacters(from);
  const bool keeps_bytes = from.charset == to.charset || (from.charset == "utf8mb3" && to.charset == "utf8mb4");
  if (keeps_bytes && IsText(from.type)) return to.length >= MostBytes(from);
  // No value is long enough to overflow a LONGTEXT.
  const bool from_basic_plane_to_utf8 = to.charset == "utf8mb4" && !HoldsAllUnicode(from.charset);
  return to.length == UINT32_MAX ||
         to.length >= MostCharacters(from) * (from_basic_plane_to_utf8 ? 3 : text::MostBytesPerCharacter(to.charset));
}

// Outside strict mode a column may have labels that are equal by its collation, and then the first takes the rows.
bool MayHaveEqualLabels(const Column& column) {
  if (column.collation.ends_with("_bin")) return false;
  std::set<std::string> seen;
  return !std::ranges::all_of(column.labels, [&](const std::string& label) {
    return text::IsAsciiWithoutNul(label) && seen.insert(LowerName(label)).second;
  });
}

bool KeepsLabels(const Column& from, const Column& to, bool refuses_loss) {
  // Labels added at the end leave the stored numbers alone.
  const bool is_extended =
      to.labels.size() >= from.labels.size() && std::equal(from.labels.begin(), from.labels.end(), to.labels.begin());
  if (is_extended && from.unsure_labels == to.unsure_labels && from.collation == to.collation) return true;
  if (!from.unsure_labels.empty() || (!refuses_loss && MayHaveEqualLabels(to))) return false;
  auto search_from = to.labels.begin();
  for (const std::string& label : from.labels) {
    const auto found = std::find(search_from, to.labels.end(), label);
    if (found == to.labels.end()) return false;
    // A SET is written in the order of its labels.
    if (to.type == ColumnType::kSet) search_from = found;
  }
  return true;
}

bool KeepsValues(const Column& from, const Column& to, const TableSpec& spec, const Dialect& dialect) {
  using enum ColumnType;
  const bool refuses_loss = RefusesLoss(spec, dialect);
  switch (from.type) {
    case kInteger:
    case kDecimal:
    case kFloat:
    case kDouble: return KeepsNumbers(from, to);
    case kYear: return to.type == kYear || (to.type == kInteger && to.length >= 2);
    case kDate: return to.type == kDate || to.type == kDateTime;
    case kDateTime:
    case kTimestamp:
    case kTime: return to.type == from.type && to.scale >= from.scale;
    case kEnum:
    case kSet:
      if (to.type == from.type) return KeepsLabels(from, to, refuses_loss);
      [[fallthrough]];
    case kChar:
    case kVarchar:
    case kText:
      return IsText(to.type) && from.unsure_labels.empty() && KeepsCharacters(from.charset, to.charset, refuses_loss) &&
             KeepsText(from, to, dialect);
    case kBinary:
    case kVarbinary:
    case kBlob:
      if (to.type == kBinary) return from.type == kBinary && to.length == from.length;
      return IsBinary(to.type) && to.length >= from.length;
    case kVector: return to.type == kVector && to.length >= from.length;
    // PostgreSQL pads a longer BIT on the right, and MySQL on the left.
    default: return to.type == from.type && to.length == from.length;
  }
}

bool HasSameType(const Column& from, const Column& to) {
  return from.type == to.type && from.length == to.length && from.scale == to.scale &&
         from.is_unsigned == to.is_unsigned && from.collation == to.collation && from.labels == to.labels;
}

// Whether an expression gives the same for the column's values, which are kept.
bool ComputesAlike(const Column& from, Column to) {
  if (to.type == ColumnType::kInteger || to.type == ColumnType::kVarchar || to.type == ColumnType::kText)
    to.length = from.length;
  return HasSameType(from, to);
}

bool KeepsGeneratedValues(std::size_t place, const Table& before, const Redefinition& after, const TableSpec& spec) {
  const Column& to = after.table.columns[place];
  const Column& from = before.columns[*after.origins[place].place_before];
  if (!to.generated) return !from.is_virtual;
  const bool is_redefined =
      std::ranges::any_of(spec.columns, [&](const ColumnSpec& each) { return each.column.name == to.name; });
  if ((is_redefined && from.generation != to.generation) || !HasSameType(from, to)) return false;
  for (std::size_t input = 0; input < after.origins.size(); ++input) {
    const Column& column = after.table.columns[input];
    if (to.generation.find(GenerationTerm(column.name)) == std::string::npos) continue;
    const auto& origin = after.origins[input].place_before;
    if (!origin || !ComputesAlike(before.columns[*origin], column)) return false;
    // If the server copies the table, it computes the values anew in the time zone of the session.
    const bool only_renames = spec.new_name && spec.clauses == 1;
    if (column.type == ColumnType::kTimestamp && !to.is_virtual && !only_renames) return false;
    if (is_redefined && !SameName(before.columns[*origin].name, column.name)) return false;
  }
  return true;
}

std::string_view WhyColumnMayDiffer(std::size_t place, const Table& before, const Redefinition& after,
                                    const TableSpec& spec, const Dialect& dialect) {
  const Column& to = after.table.columns[place];
  const ColumnOrigin& origin = after.origins[place];
  if (!origin.place_before) {
    if (to.generated || to.auto_increment) return "was added with computed values";
    return origin.fill.empty() ? "was added with a default that is not a known constant" : "";
  }
  const Column& from = before.columns[*origin.place_before];
  if (to.auto_increment && !from.auto_increment) return "became AUTO_INCREMENT, which renumbers zeros";
  if (!KeepsGeneratedValues(place, before, after, spec)) return "may have been computed anew";
  // A TIMESTAMP takes the clock's time for NULL in any mode.
  if (from.nullable && !to.nullable && (!RefusesLoss(spec, dialect) || to.type == ColumnType::kTimestamp)) {
    return "became NOT NULL, which may have replaced NULLs";
  }
  return KeepsValues(from, to, spec, dialect) ? "" : "was narrowed or converted";
}

}  // namespace

bool HoldsOwnRows(std::string_view engine) {
  constexpr auto kEngines = std::to_array<std::string_view>(
      {"innodb", "myisam", "aria", "memory", "archive", "csv", "rocksdb", "tokudb", "ndbcluster", "xengine"});
  return std::ranges::find(kEngines, engine) != kEngines.end();
}

std::string WhyRowsMayDiffer(const Table& before, const Redefinition& after, const TableSpec& spec,
                             const Dialect& dialect) {
  const Table& table = after.table;
  if (!spec.row_doubt.empty()) return spec.row_doubt;
  if (table.engine != before.engine && !(HoldsOwnRows(table.engine) && HoldsOwnRows(before.engine))) {
    return "its engine became " + table.engine;
  }
  const bool has_unique_key =
      std::ranges::any_of(table.indexes, [](const Index& index) { return index.kind <= IndexKind::kUnique; });
  if (spec.ignore && (has_unique_key || spec.restricts_rows)) return "ALTER IGNORE may have deleted rows";
  for (std::size_t place = 0; place < table.columns.size(); ++place) {
    const std::string_view why = WhyColumnMayDiffer(place, before, after, spec, dialect);
    if (!why.empty()) return "column " + table.columns[place].name + " " + std::string(why);
  }
  return "";
}

}  // namespace binlogsync::schema
