#include "tests/files/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <sstream>

#include "common/model/bytes.h"
#include "common/mysql/connection.h"

namespace binlogsync::test {
namespace {

using Fields = Reader::Fields;

void Require(bool condition, const std::string& otherwise) {
  if (!condition) throw std::runtime_error(otherwise);
}

std::vector<Fields> SplitRecords(const std::string& text, char delimiter, bool is_csv) {
  std::vector<Fields> records(1);
  std::string field;
  std::size_t start = 0;
  bool is_quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (is_csv && text[at] == '"') {
      if (!is_quoted && at > start) field += '"';
      is_quoted = !is_quoted;
    } else if (!is_csv && text[at] == '\\') {
      const std::size_t named = std::string_view("nrt0").find(text[++at]);
      field += named == std::string_view::npos ? text[at] : "\n\r\t\0"[named];
    } else if (is_quoted || (text[at] != delimiter && text[at] != '\n')) {
      field += text[at];
    } else {
      const bool is_null = text.substr(start, at - start) == (is_csv ? "" : "\\N");
      records.back().push_back(is_null ? std::nullopt : std::optional(field));
      field.clear();
      start = at + 1;
      if (text[at] == '\n') records.emplace_back();
    }
  }
  records.pop_back();
  return records;
}

std::optional<std::string> FieldOf(const boost::json::value& value) {
  if (value.is_null()) return std::nullopt;
  return value.is_string() ? std::string(value.as_string()) : boost::json::serialize(value);
}

std::string Decoded(const std::string& bytes, const std::string& encoding) {
  return encoding == "UTF-8" ? bytes : OutputOf({.words = {"iconv", "-f", encoding, "-t", "UTF-8"}}, bytes);
}

std::string ValueSql(const std::string& name, const std::string& type, bool has_charset, bool as_printed) {
  std::string value = mysql::QuoteName(name);
  if (type == "bit" || type == "year" || (type.ends_with("int") && !type.ends_with("point"))) value += " + 0";
  if (type == "float" || type == "double") value += " + 0e0";
  // A JSON column's text forgets which numbers were decimals.
  if (type == "json" && !as_printed) value = "CAST(CAST(" + value + " AS CHAR) AS JSON)";
  const bool is_binary = type.ends_with("blob") || type.ends_with("binary");
  if (is_binary && as_printed) value = "LOWER(HEX(" + value + "))";
  value = has_charset ? "CONVERT(" + value + " USING utf8mb4)" : "CAST(" + value + " AS BINARY)";
  return "IFNULL(LOWER(HEX(" + value + ")), 'NULL')";
}

}  // namespace

std::vector<std::string> NumberedFiles(const std::filesystem::path& directory) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    if (entry.path().filename().string().starts_with('0')) names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::string Unpacked(const std::filesystem::path& file) {
  if (file.extension() != ".gz" && file.extension() != ".bz2") return ReadFile(file);
  return OutputOf({.words = {file.extension() == ".gz" ? "gzip" : "bzip2", "-dc", file}});
}

Contents ContentsOf(const MySqlServer& server, const std::string& database, bool as_printed) {
  mysql::Connection connection(server.root());

  Contents contents;
  const std::string here = "table_schema = " + mysql::QuoteText(database);
  for (const auto& table : connection.Query(
           "SELECT table_name FROM information_schema.tables WHERE table_type NOT IN ('VIEW', 'SEQUENCE') AND " +
           here)) {
    std::vector<std::string>& lines = contents[*table[0]] = {""};
    std::string values;
    for (const auto& column : connection.Query(fmt::format(
             "SELECT column_name, data_type, character_set_name FROM information_schema.columns WHERE {} AND "
             "table_name = {} ORDER BY ordinal_position",
             here, mysql::QuoteText(*table[0])))) {
      lines[0] += *column[0] + " ";
      values += ", " + ValueSql(*column[0], *column[1], column[2].has_value(), as_printed);
    }
    for (const auto& row : connection.Query(fmt::format("SELECT CONCAT_WS(' '{}, '') FROM {}", values,
                                                        mysql::QuoteName(TableName{database, *table[0]})))) {
      lines.push_back(row[0].value());
    }
    std::sort(lines.begin() + 1, lines.end());
  }
  return contents;
}

std::string FirstDifference(const Contents& source, const Contents& copy) {
  for (const auto& [name, lines] : copy) {
    if (!source.contains(name)) return "the source has no table " + name;
  }
  for (const auto& [name, lines] : source) {
    if (!copy.contains(name)) return "the copy has no table " + name;
    const auto [one, other] = std::ranges::mismatch(lines, copy.at(name));
    if (one == lines.end() && other == copy.at(name).end()) continue;
    return fmt::format("{}:\nsource {:.900}\n  copy {:.900}", name, one == lines.end() ? "ends" : *one,
                       other == copy.at(name).end() ? "ends" : *other);
  }
  return "";
}

Fields Reader::Table::KeyOf(const Fields& row) const {
  Fields identity;
  for (const std::string& name : key) identity.push_back(row.at(std::ranges::find(columns, name) - columns.begin()));
  return key.empty() ? row : identity;
}

void Reader::ReadDirectory(const std::filesystem::path& directory) {
  for (const std::string& name : NumberedFiles(directory)) {
    if (std::stoull(name) <= files_read_) continue;
    Require(std::stoull(name) == ++files_read_, name + " is out of turn");
    std::vector<std::string> parts;
    std::istringstream words(name);
    for (std::string word; std::getline(words, word, '.');) parts.push_back(word);
    const bool is_plain = parts[1] != "changes";
    seen["rows"] += is_plain ? 1 : 0;
    ReadText(Decoded(Unpacked(directory / name), dialect_.encoding), is_plain ? parts[2] : "");
  }
}

void Reader::ReadStandardOutput(const std::string& output) {
  const std::string begin = R"({"op":"begin","batch":)";
  std::istringstream lines(output);
  std::string batch;
  std::size_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(begin) && line.ends_with('}')) {
      number = std::stoull(line.substr(begin.size()));
      batch.clear();
      continue;
    }
    batch += line + '\n';
    if (!line.starts_with(R"({"op":"commit")") || number <= files_read_) continue;
    Require(number == ++files_read_, fmt::format("batch {} is out of turn", number));
    ReadText(batch, "");
  }
}

void Reader::ReadText(const std::string& text, const std::string& table_of_plain_rows) {
  if (dialect_.format == "jsonl") {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) ReadJson(line, table_of_plain_rows);
    return;
  }
  bool is_header = dialect_.format == "csv";
  for (const Fields& record : SplitRecords(text, dialect_.delimiter, dialect_.format == "csv")) {
    const std::string operation = record[0].value_or("");
    if (!table_of_plain_rows.empty()) {
      const std::vector<std::string>& columns = tables_.at(table_of_plain_rows).columns;
      std::exchange(is_header, false) ? Require(std::ranges::equal(record, columns), "a header is wrong")
                                      : Change("insert", table_of_plain_rows, record);
    } else if (operation == "insert" || operation == "update" || operation == "upsert" || operation == "delete") {
      Change(operation, *record[2], {record.begin() + 3, record.end()});
    } else {
      ReadJson(*record.at(3), "");
    }
  }
}

void Reader::ReadJson(const std::string& line, const std::string& table_of_plain_rows) {
  boost::json::object record = boost::json::parse(line).as_object();
  const auto row_of = [this](const std::string& name, boost::json::object values) {
    Fields row;
    for (const std::string& column : tables_.at(name).columns) row.push_back(FieldOf(values[column]));
    return row;
  };
  if (!table_of_plain_rows.empty()) return Change("insert", table_of_plain_rows, row_of(table_of_plain_rows, record));
  const std::string operation = *FieldOf(record["op"]);
  const std::string name = FieldOf(record["table"]).value_or("");
  if (!record.contains("columns") && (record.contains("key") || record.contains("row"))) {
    return Change(operation, name, row_of(name, record.at(record.contains("row") ? "row" : "key").as_object()));
  }
  ++seen[operation];
  if (const auto* at = record.if_contains("position"))
    position = *FieldOf(at->at("file")) + ":" + *FieldOf(at->at("offset"));
  if (operation == "truncate") tables_.at(name).rows.clear();
  if (operation == "drop") Require(tables_.erase(name) == 1, name + " is dropped twice");
  if (operation == "rename") {
    const std::string from = *FieldOf(record["from"].at("table"));
    Require(tables_.emplace(name, tables_.at(from)).second, name + " is taken");
    tables_.erase(from);
  }
  if (operation != "create" && operation != "alter") return;
  const Table before = operation == "alter" ? tables_.at(name) : Table();
  Table& table = tables_[name] = {};
  for (const auto& column : record["columns"].as_array()) table.columns.push_back(*FieldOf(column.at("name")));
  for (const auto& column : record["key"].as_array()) table.key.push_back(*FieldOf(column));
  for (const auto& [key, was] : before.rows) {
    Fields row;
    for (const auto& column : record["columns"].as_array()) {
      const auto* origin = column.as_object().if_contains("was");
      row.push_back(origin == nullptr
                        ? FieldOf(column.at("fill"))
                        : was.at(std::ranges::find(before.columns, *FieldOf(*origin)) - before.columns.begin()));
    }
    table.rows.emplace(table.KeyOf(row), row);
  }
}

void Reader::Change(const std::string& operation, const std::string& name, const Fields& row) {
  ++seen[operation];
  Table& table = tables_.at(name);
  Require(row.size() == table.columns.size(), "a row of " + name + " has other columns");
  const Fields key = table.KeyOf(row);
  const auto found = table.rows.find(key);
  const bool exists = found != table.rows.end();
  if (operation == "insert") Require(!exists || table.key.empty(), "a row of " + name + " is inserted twice");
  // Only just after a copy may a deleted key be missing, and a table with no key is copied at one position.
  if (operation == "update" || (operation == "delete" && table.key.empty())) Require(exists, name + " lacks a row");
  if (exists && operation != "insert") table.rows.erase(found);
  if (operation != "delete") table.rows.emplace(key, row);
}

Contents Reader::contents() const {
  Contents contents;
  for (const auto& [name, table] : tables_) {
    std::vector<std::string>& lines = contents[name] = {""};
    for (const std::string& column : table.columns) lines[0] += column + " ";
    for (const auto& [key, row] : table.rows) {
      std::string& line = lines.emplace_back();
      for (const auto& value : row) line += (value ? ToHex(*value) : "NULL") + " ";
    }
    std::sort(lines.begin() + 1, lines.end());
  }
  return contents;
}

}  // namespace binlogsync::test
