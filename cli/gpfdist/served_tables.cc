#include "cli/gpfdist/served_tables.h"

#include <unistd.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <ostream>
#include <set>
#include <sstream>

#include "cli/gpfdist/encodings.h"
#include "common/config/mapping.h"
#include "common/config/setting.h"
#include "common/config/urls.h"
#include "common/model/bytes.h"
#include "common/mysql/source.h"
#include "common/service/log.h"
#include "snapshot/row_buffer.h"
#include "snapshot/table_reader.h"
#include "target/postgres/bound_table.h"

namespace binlogsync::cli {
namespace {

using gpfdist::Refusal;

constexpr std::size_t kMostScansAtOnce = 32;

// Greenplum sends neither DELIMITER, NULL nor ENCODING, so a location repeats those that are not the default.
gpfdist::RowFormat FormatOf(const gpfdist::Request& request) {
  gpfdist::RowFormat format = request.format;
  for (const auto& [name, value] : request.parameters) {
    if (name == "delimiter" && HasForm(value, "[^a-z0-9.\r\n]") && value[0] > 0) {
      format.delimiter = value[0];
    } else if (name == "null" && text::IsAsciiWithoutNul(value)) {
      format.null = value;
    } else if (name != "encoding" && name != "columns" && name != "columns_hash") {
      throw Refusal{
          400, "a location takes only columns, columns_hash, encoding, null, and a delimiter of one ASCII character"};
    }
  }
  if (format.delimiter == format.escape || (format.is_csv && format.delimiter == format.quote) ||
      format.null.find_first_of(std::string{'\r', '\n', format.delimiter}) != std::string::npos) {
    throw Refusal{400, "the delimiter, the escape and the null string do not go together"};
  }
  return format;
}

// A transform that dumps a table sends its text as it is stored, and the external table's ENCODING names that.
const text::Charset* CharsetFor(const Config& config, const gpfdist::Request& request, const Layout& layout) {
  const auto named = request.parameters.find("encoding");
  if (named != request.parameters.end()) return CharsetOfEncoding(named->second);
  if (!config.serve.encoding.empty()) return CharsetOfEncoding(config.serve.encoding);
  if (request.transform.empty()) return nullptr;
  std::set<const text::Charset*> stored;
  for (const LayoutColumn& column : layout.columns) {
    const std::string& charset = column.actual_charset.empty() ? column.source.charset : column.actual_charset;
    if (!charset.empty() && charset != "ascii") stored.insert(CharsetAsStored(charset));
  }
  if (stored.size() > 1) {
    throw Refusal{400, "the columns have several character sets; name the ENCODING with ?encoding= in the location"};
  }
  const text::Charset* charset = stored.empty() ? nullptr : *stored.begin();
  log::Info(
      "serve: sending {} in {}, going by its stored character set; if the external table has another ENCODING, name "
      "that with --encoding",
      layout.source.ToString(), EncodingOfCharset(charset));
  return charset;
}

std::string HashOfColumnNames(const Layout& layout) {
  std::string names;
  for (const LayoutColumn& column : layout.columns) AppendSized(names, LowerName(column.source.name));
  boost::crc_32_type crc;
  crc.process_bytes(names.data(), names.size());
  return fmt::format("{:08x}", crc.checksum());
}

// What ties a location to today's columns: their names, or a hash where those would not fit or could not be split.
std::string ColumnsParameter(const Layout& layout) {
  constexpr std::size_t kMostListBytes = 512;
  std::string list;
  bool has_comma = false;
  for (const LayoutColumn& column : layout.columns) {
    list += (list.empty() ? "" : ",") + PercentEncoded(column.source.name);
    has_comma = has_comma || column.source.name.find(',') != std::string::npos;
  }
  return has_comma || list.size() > kMostListBytes ? "columns_hash=" + HashOfColumnNames(layout) : "columns=" + list;
}

// The layout with the columns that the location asks for, in its order.
Layout AsRequested(const Layout& layout, const gpfdist::Request& request) {
  constexpr std::string_view kRemedy = "make the external table again with binlogsync serve --ddl";
  const auto hash = request.parameters.find("columns_hash");
  if (hash != request.parameters.end() && hash->second != HashOfColumnNames(layout)) {
    throw Refusal{400, fmt::format("the table's columns have changed; {}", kRemedy)};
  }
  const auto list = request.parameters.find("columns");
  if (list == request.parameters.end()) return layout;
  Layout chosen{.source = layout.source, .zero_dates_as_null = layout.zero_dates_as_null};
  std::istringstream names(list->second + ",");
  for (std::string name; std::getline(names, name, ',');) {
    const auto found = std::ranges::find_if(
        layout.columns, [&](const LayoutColumn& column) { return SameName(column.source.name, name); });
    if (found == layout.columns.end()) {
      throw Refusal{400, fmt::format("the table has no column {}; {}", PercentEncoded(name), kRemedy)};
    }
    chosen.columns.push_back(*found);
  }
  for (const std::uint32_t place : layout.key) {
    if (const auto chosen_place = chosen.PlaceOf(layout.columns[place].source_place))
      chosen.key.push_back(*chosen_place);
  }
  return chosen;
}

// The answer is the same for a table that is not selected and one that does not exist.
Table FindServedTable(mysql::Connection& source, const Selection& selection, const std::vector<std::string>& path) {
  const auto cased = [&](const std::string& name) { return selection.ignore_case ? LowerName(name) : name; };
  std::vector<TableName> candidates;
  if (path.size() == 2) candidates.push_back({cased(path[0]), cased(path[1])});
  if (path.size() == 1) {
    for (const mysql::Row& row : source.Query("SHOW DATABASES")) {
      candidates.push_back({cased(row.at(0).value_or("")), cased(path[0])});
    }
  }
  std::vector<Table> found;
  for (const TableName& name : candidates) {
    if (!selection.Contains(name) || text::ToUtf8("utf8mb3", name.ToString()).replaced) continue;
    if (std::optional<Table> table = snapshot::ReadDefinition(source, name)) found.push_back(std::move(*table));
  }
  if (found.empty()) throw Refusal{404, "no such table is served; the location is /database/table"};
  if (found.size() > 1) throw Refusal{400, "several databases have this table; the location is /database/table"};
  return std::move(found[0]);
}

std::vector<std::string> DeclaredTypes(const Layout& layout) {
  std::vector<std::string> types;
  for (const LayoutColumn& column : layout.columns) types.push_back(postgres::DeclaredType(column));
  return types;
}

void ServeScan(Config config, const gpfdist::Request& request, gpfdist::Feed& feed) {
  gpfdist::RowFormat format = FormatOf(request);
  mysql::Connection source(config.source.address, std::chrono::seconds(config.serve.timeout_seconds));
  const std::stop_callback on_failure(feed.stop_token(), [&source] { source.Interrupt(); });
  config.source.selection.ignore_case = mysql::IgnoresNameCase(source);
  const Table table = FindServedTable(source, config.source.selection, request.path);
  const Layout layout = AsRequested(MapTable(config, table), request);
  format.charset = CharsetFor(config, request, layout);
  const std::string encoding = EncodingOfCharset(format.charset);
  gpfdist::TextRows text(layout, DeclaredTypes(layout), std::move(format));
  feed.Open();

  std::uint64_t sent = 0;
  std::uint64_t substituted = 0;
  snapshot::RowBuffer buffer(text.encoder(), [&](auto rows, auto altered) {
    text.Push(rows, feed);
    sent += rows.size();
    substituted += altered.size();
  });
  snapshot::ReadRows(source, table, layout, "", [&buffer](std::span<const Value> values) {
    buffer.Add(values);
    if (buffer.full()) buffer.Flush();
  });
  buffer.Flush();
  feed.Finish();
  log::Info("serve: read {} rows of {}, sent in {}", sent, table.name.ToString(), encoding);
  if (substituted > 0) {
    log::Warning("serve: {} values of {} that Greenplum cannot hold got substitutes", substituted,
                 table.name.ToString());
  }
}

void ServeOrFail(const Config& config, const gpfdist::Request& request, gpfdist::Feed& feed) {
  Refusal failure;
  try {
    return ServeScan(config, request, feed);
  } catch (const Refusal& refusal) {
    failure = refusal;
  } catch (const Error& error) {
    failure = {error.code() == ErrorCode::kConfig ? 400U : 502U, error.Describe()};
  } catch (const std::exception& error) {
    failure = {500, error.what()};
  }
  if (feed.stop_token().stop_requested()) return log::Info("serve: a scan ended before its last row");
  std::string location;
  for (const std::string& part : request.path) location += "/" + PercentEncoded(part);
  log::Warning("serve: a scan of {} failed: {}", location, gpfdist::OneLine(failure.message));
  feed.Fail(std::move(failure));
}

// An address that stands for all of this machine's is of no use to a segment.
Endpoint AsSegmentsSeeIt(Endpoint listen) {
  if (listen.host != "0.0.0.0" && listen.host != "::") return listen;
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return {name.data(), listen.port};
}

}  // namespace

std::shared_ptr<gpfdist::Feed> ServedTables::Open(const gpfdist::Request& request) {
  if (!request.transform.empty() && request.transform != "mysql") throw Refusal{400, "the only transform is mysql"};
  readers_.remove_if([](const Reader& reader) { return reader.is_done.load(); });
  if (readers_.size() >= kMostScansAtOnce) throw Refusal{503, "too many scans at once"};
  auto feed = std::make_shared<gpfdist::Feed>();
  Reader& reader = readers_.emplace_back();
  reader.thread = std::jthread([this, request, feed, &reader] {
    ServeOrFail(config_, request, *feed);
    reader.is_done = true;
  });
  return feed;
}

void PrintExternalTables(Config config, std::ostream& out) {
  mysql::Connection source(config.source.address);
  config.source.selection.ignore_case = mysql::IgnoresNameCase(source);
  const std::string encoding = config.serve.encoding.empty() ? "UTF8" : config.serve.encoding;
  std::set<std::string> schemas{"public"};
  for (const snapshot::ListedTable& listed : snapshot::ListTables(source, config.source.selection)) {
    const std::optional<Table> table = snapshot::ReadDefinition(source, listed.name);
    if (!table) continue;
    Layout layout = MapTable(config, *table);
    layout.name = "ext_" + layout.name;
    if (schemas.insert(layout.schema).second) {
      out << fmt::format("CREATE SCHEMA IF NOT EXISTS {};\n", postgres::QuoteName(postgres::FittedName(layout.schema)));
    }
    std::string columns;
    for (const LayoutColumn& column : layout.columns) {
      columns +=
          fmt::format("{}\n  {} {}", columns.empty() ? "" : ",",
                      postgres::QuoteName(postgres::FittedColumnName(column.name)), postgres::DeclaredType(column));
    }
    // The encoding is in the location too, so that the table stays right whatever the server is started with.
    out << fmt::format(
        "CREATE EXTERNAL TABLE {0} ({1}\n) LOCATION ('gpfdist://{2}/{3}/{4}?encoding={5}&{6}') FORMAT 'TEXT' ENCODING "
        "'{5}';\n",
        postgres::SqlName(layout), columns, AsSegmentsSeeIt(config.serve.listen).ToString(),
        PercentEncoded(listed.name.database), PercentEncoded(listed.name.table), encoding, ColumnsParameter(layout));
  }
}

}  // namespace binlogsync::cli
