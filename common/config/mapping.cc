#include "common/config/mapping.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <regex>
#include <set>

#include "common/config/greenplum_settings.h"
#include "common/config/source_types.h"
#include "common/model/bytes.h"
#include "common/model/error.h"

namespace binlogsync {
namespace {

// Null if there is no such entry.
template <class Settings>
const Settings* FindEntry(const std::map<std::string, Settings>& entries, const std::string& name, bool ignore_case) {
  if (const auto found = entries.find(name); found != entries.end()) return &found->second;
  if (!ignore_case) return nullptr;
  const std::string lower = LowerName(name);
  const auto found = std::ranges::find(entries, lower, [](const auto& entry) { return LowerName(entry.first); });
  return found == entries.end() ? nullptr : &found->second;
}

template <class Settings>
const Settings& OrDefaults(const Settings* settings) {
  static const Settings kDefaults;
  return settings == nullptr ? kDefaults : *settings;
}

const TableConfig* OwnSettings(const Config& config, const TableName& name) {
  const bool ignore_case = config.source.selection.ignore_case;
  const TableConfig* qualified = FindEntry(config.tables, name.ToString(), ignore_case);
  return qualified != nullptr ? qualified : FindEntry(config.tables, name.table, ignore_case);
}

std::string FirstSet(std::initializer_list<std::string_view> choices) {
  const auto* const found = std::ranges::find_if_not(choices, &std::string_view::empty);
  return found == choices.end() ? "" : std::string(*found);
}

std::string OverrideByType(const std::map<std::string, std::string>& types, const Column& column) {
  const std::string name(SourceTypeName(column));
  const std::string* for_unsigned = column.is_unsigned ? FindEntry(types, name + " unsigned", false) : nullptr;
  return OrDefaults(for_unsigned != nullptr ? for_unsigned : FindEntry(types, name, false));
}

// A database or table holds columns of several character sets, and only latin1 takes foreign bytes unharmed.
std::string ActualCharset(const Column& column, const std::string& of_column, const std::string& inherited) {
  if (column.charset.empty()) return "";
  const std::string charset = of_column.empty() && column.charset == "latin1" ? inherited : of_column;
  return charset == column.charset ? "" : charset;
}

std::vector<LayoutColumn> MapColumns(const Config& config, const Table& table, const std::string& inherited_charset) {
  const TableConfig& settings = SettingsOf(config, table.name);
  std::set<std::optional<std::size_t>> excluded;
  for (const std::string& name : settings.exclude_columns) excluded.insert(table.FindColumn(name));

  std::vector<LayoutColumn> columns;
  std::set<std::string> names;
  for (std::uint32_t place = 0; place < table.columns.size(); ++place) {
    if (excluded.contains(place)) continue;
    const Column& column = table.columns[place];
    const ColumnConfig& own = OrDefaults(FindEntry(settings.columns, column.name, /*ignore_case=*/true));
    columns.push_back({.name = config.target.lowercase ? LowerName(column.name) : column.name,
                       .source = column,
                       .source_place = place,
                       .type_override = FirstSet({own.type, OverrideByType(config.target.types, column)}),
                       .actual_charset = ActualCharset(column, own.actual_charset, inherited_charset)});
    if (!names.insert(columns.back().name).second) {
      throw Error(ErrorCode::kConfig,
                  fmt::format("two columns of {} would be named {}", table.name.ToString(), columns.back().name),
                  "turn target.lowercase off, or put one of them in exclude_columns");
    }
  }
  if (columns.empty() && !table.columns.empty()) {
    throw Error(ErrorCode::kConfig, fmt::format("exclude_columns leaves {} with no column", table.name.ToString()),
                "put the table in source.exclude instead");
  }
  return columns;
}

std::vector<std::uint32_t> MapKey(const Layout& layout, const Table& table) {
  std::vector<std::uint32_t> key;
  for (const std::size_t source_place : table.Key()) {
    const std::optional<std::uint32_t> place = layout.PlaceOf(source_place);
    if (!place) {
      throw Error(ErrorCode::kConfig,
                  fmt::format("column {} is part of the key of {}, so it cannot be left out",
                              table.columns[source_place].name, table.name.ToString()),
                  "remove it from exclude_columns");
    }
    key.push_back(*place);
  }
  return key;
}

std::vector<std::vector<std::uint32_t>> MapIndexes(const Layout& layout, const Table& table) {
  std::vector<std::vector<std::uint32_t>> indexes;
  for (const Index& index : table.indexes) {
    if (index.kind != IndexKind::kUnique && index.kind != IndexKind::kPlain) continue;
    std::vector<std::uint32_t> places;
    for (const IndexPart& part : index.parts) {
      const std::optional<std::size_t> source_place = table.FindColumn(part.column);
      if (const auto place = source_place ? layout.PlaceOf(*source_place) : std::nullopt) places.push_back(*place);
    }
    const bool is_new = places != layout.key && std::ranges::find(indexes, places) == indexes.end();
    if (is_new && places.size() == index.parts.size()) indexes.push_back(std::move(places));
  }
  return indexes;
}

// Collects values so that no two different sequences of them give the same bytes.
class Fingerprint {
 public:
  template <class... Values>
  void Add(const Values&... values) {
    (AddOne(values), ...);
  }

  [[nodiscard]] std::string Text() const { return fmt::format("{:016x}", XXH3_64bits(bytes_.data(), bytes_.size())); }

 private:
  void AddOne(const std::string& text) { AppendSized(bytes_, text); }
  void AddOne(bool flag) { bytes_ += flag ? '1' : '0'; }
  void AddOne(const ColumnConfig& column) { Add(column.type, column.actual_charset); }
  void AddOne(const DatabaseConfig& database) { Add(database.target_schema, database.actual_charset); }
  void AddOne(const TableConfig& table) {
    Add(table.target_schema, table.target_name, table.exclude_columns, table.columns, table.actual_charset,
        table.indexes.has_value(), table.indexes.value_or(false), table.greenplum);
  }
  void AddOne(const GreenplumOptions& options) {
    const auto number = [](const auto& choice) { return choice ? std::to_string(static_cast<int>(*choice)) : ""; };
    const auto [column, start, end, every] = options.partitions.value_or(GreenplumOptions::Partitions());
    Add(number(options.storage), options.compression, number(options.compression_level), number(options.distribution),
        options.distributed_by, column, start, end, every);
  }
  void AddOne(const std::vector<std::string>& texts) {
    AppendVarint(bytes_, texts.size());
    for (const std::string& text : texts) AddOne(text);
  }
  template <class Value>
  void AddOne(const std::map<std::string, Value>& entries) {
    AppendVarint(bytes_, entries.size());
    for (const auto& [name, value] : entries) Add(name, value);
  }

  std::string bytes_;
};

}  // namespace

std::optional<TableName> ShadowedTable(const TableName& name) {
  static const std::regex kShadowName(R"(_(.+?)(_\d{14})?_(gho|del|new|old))");
  std::smatch parts;
  if (!name.table.starts_with('_') || !std::regex_match(name.table, parts, kShadowName)) return std::nullopt;
  return TableName{name.database, parts[1]};
}

const TableConfig& SettingsOf(const Config& config, const TableName& name) {
  if (const TableConfig* own = OwnSettings(config, name)) return *own;
  const std::optional<TableName> shadowed = ShadowedTable(name);
  return shadowed ? SettingsOf(config, *shadowed) : OrDefaults<TableConfig>(nullptr);
}

Layout MapTable(const Config& config, const Table& table) {
  const TableConfig& settings = SettingsOf(config, table.name);
  const DatabaseConfig& database =
      OrDefaults(FindEntry(config.databases, table.name.database, config.source.selection.ignore_case));
  const auto cased = [&](const std::string& name) { return config.target.lowercase ? LowerName(name) : name; };

  Layout layout{.source = table.name,
                .schema = FirstSet(
                    {settings.target_schema, database.target_schema, config.target.schema, cased(table.name.database)}),
                .name = FirstSet({OrDefaults(OwnSettings(config, table.name)).target_name, cased(table.name.table)}),
                .columns = MapColumns(config, table, FirstSet({settings.actual_charset, database.actual_charset})),
                .zero_dates_as_null = config.target.zero_dates_as_null,
                .greenplum = Inheriting(settings.greenplum, config.target.greenplum)};
  if (layout.schema == kBookkeepingSchema) {
    throw Error(ErrorCode::kConfig,
                fmt::format("{} would go into the schema that holds the bookkeeping", table.name.ToString()),
                fmt::format("set databases.{}.target_schema", table.name.database));
  }
  layout.key = MapKey(layout, table);
  if (settings.indexes.value_or(config.target.indexes)) layout.indexes = MapIndexes(layout, table);
  return layout;
}

std::string MappingFingerprint(const Config& config) {
  const Selection& selection = config.source.selection;
  const Config::Target& target = config.target;
  Fingerprint fingerprint;
  fingerprint.Add(selection.databases, selection.include, selection.exclude, target.schema, target.lowercase,
                  target.indexes, target.zero_dates_as_null, target.types, target.greenplum, config.databases,
                  config.tables);
  return fingerprint.Text();
}

std::vector<std::string> IdleSettings(const Config& config, const Table& table) {
  const TableConfig& settings = SettingsOf(config, table.name);
  const std::string table_name = table.name.ToString();
  std::vector<std::string> lines;
  for (const std::string& name : settings.exclude_columns) {
    if (!table.FindColumn(name)) lines.push_back(fmt::format("exclude_columns: {} has no column {}", table_name, name));
  }
  for (const auto& [name, column] : settings.columns) {
    const std::optional<std::size_t> place = table.FindColumn(name);
    if (!place) {
      lines.push_back(fmt::format("columns: {} has no column {}", table_name, name));
    } else if (!column.actual_charset.empty() && table.columns[*place].charset.empty()) {
      lines.push_back(fmt::format("actual_charset: column {} of {} holds no text", name, table_name));
    }
  }
  return lines;
}

}  // namespace binlogsync
