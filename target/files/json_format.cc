#include <boost/json/serialize.hpp>
#include <boost/json/serializer.hpp>
#include <boost/json/value.hpp>

#include "common/model/cells.h"
#include "target/files/format.h"

namespace binlogsync::files {
namespace {

void AppendJsonValue(ValuePrinter& printer, std::string_view cell, std::string& out) {
  if (cell == kNullCell) {
    out += "null";
  } else if (printer.kind() == CellKind::kNumber) {
    out += printer.Print(cell);
  } else {
    AppendJsonString(printer.Print(cell), out);
  }
}

class JsonPrinter final : public RowPrinter {
 public:
  JsonPrinter(const Layout& layout, const Style& style) : key_(layout.key), values_(PrintersOf(layout, style)) {
    for (const LayoutColumn& column : layout.columns) {
      all_.push_back(labels_.size());
      AppendJsonString(column.name, labels_.emplace_back());
      labels_.back() += ':';
    }
    table_ = R"(","schema":)";
    AppendJsonString(layout.schema, table_);
    AppendJsonString(layout.name, table_ += R"(,"table":)");
  }

  void AppendRows(std::span<const std::string_view> rows, std::string& out) override {
    for (const std::string_view row : rows) {
      SplitCells(row, cells_);
      AppendObject(all_, out);
      out += '\n';
    }
  }

  void AppendChanges(Change change, std::span<const std::string_view> rows, std::string& out) override {
    for (const std::string_view row : rows) {
      SplitCells(row, cells_);
      out.append(R"({"op":")").append(kChangeNames.at(static_cast<std::size_t>(change))).append(table_);
      if (!key_.empty()) AppendObject(key_, out += R"(,"key":)");
      if (key_.empty() || change != Change::kDelete) AppendObject(all_, out += R"(,"row":)");
      out += "}\n";
    }
  }

 private:
  void AppendObject(const std::vector<std::uint32_t>& places, std::string& out) {
    out += '{';
    for (const std::uint32_t place : places) {
      AppendJsonValue(values_[place], cells_[place], out += labels_[place]);
      out += ',';
    }
    out.back() = '}';
  }

  std::vector<std::uint32_t> key_;
  std::vector<std::uint32_t> all_;
  std::vector<ValuePrinter> values_;
  std::vector<std::string> labels_;
  std::string table_;
  std::vector<std::string_view> cells_;
};

void AppendDefinition(const Event& event, const Style& style, std::string& out) {
  const Layout& table = event.table;
  out += R"(,"columns":[)";
  for (std::size_t place = 0; place < table.columns.size(); ++place) {
    const LayoutColumn& column = table.columns[place];
    AppendJsonString(column.name, out += place == 0 ? R"({"name":)" : R"(,{"name":)");
    AppendJsonString(TypeName(column), out += R"(,"type":)");
    if (event.kind == Event::Kind::kAlter) {
      const Event::Origin& origin = event.origins[place];
      ValuePrinter printer(column, style);
      origin.place ? AppendJsonString(event.before.columns[*origin.place].name, out += R"(,"was":)")
                   : AppendJsonValue(printer, origin.fill, out += R"(,"fill":)");
    }
    out += '}';
  }
  boost::json::array key;
  for (const std::uint32_t place : table.key) key.emplace_back(table.columns[place].name);
  out += R"(],"key":)" + boost::json::serialize(key);
}

}  // namespace

void AppendJsonString(std::string_view text, std::string& out) {
  thread_local boost::json::serializer serializer;
  serializer.reset(text);
  while (!serializer.done()) {
    const std::size_t start = out.size();
    out.resize(start + text.size() + 16);
    out.resize(start + serializer.read(&out[start], out.size() - start).size());
  }
}

std::string EventAsJson(const Event& event, const Style& style) {
  using enum Event::Kind;
  boost::json::object members{{"op", NameOf(event.kind)}};
  if (event.kind == kBegin) members["batch"] = event.number;
  if (const std::optional<Position>& position = event.position) {
    boost::json::object& place = members["position"].emplace_object();
    place = {{"file", position->file}, {"offset", position->offset}};
    if (position->gtids) place["gtids"] = position->gtids->ToString();
  }
  if (event.kind > kCommit) {
    members["schema"] = event.table.schema;
    members["table"] = event.table.name;
  }
  if (event.kind == kRename) members["from"] = {{"schema", event.before.schema}, {"table", event.before.name}};
  std::string json = boost::json::serialize(members);
  json.pop_back();
  if (event.kind == kCreate || event.kind == kAlter) AppendDefinition(event, style, json);
  return json + '}';
}

const Format kJsonFormat{
    .make_printer = [](const Layout& layout, const Style& style) -> std::unique_ptr<RowPrinter> {
      return std::make_unique<JsonPrinter>(layout, style);
    },
    .append_event = [](const Event& event, const Style& style,
                       std::string& out) { out += EventAsJson(event, style) + '\n'; },
};

}  // namespace binlogsync::files
