#include <fmt/core.h>

#include <algorithm>

#include "miner/binlog/assembler.h"
#include "tests/fuzz/replay/seeds.h"
#include "tests/fuzz/targets.h"

namespace binlogsync::fuzz {
namespace {

using binlog::EventType;
using test::Flavour;

// Fuzzers get further with many small inputs than with a few large ones.
constexpr std::size_t kLargestSeed = 4000;
constexpr std::size_t kUsualSeed = 700;

class LoggedSeeds final : public binlog::Store {
 public:
  LoggedSeeds(bool is_mariadb, Seeds& seeds) : is_mariadb_(is_mariadb), seeds_(seeds) {}

  void AddFile(std::string_view file) {
    binlog::Assembler assembler({"1", point_.position}, "", {{.databases = {"*"}}}, *this, kUsualSeed);
    for (Cursor in(file.substr(binlog::kFirstEventOffset)); !in.empty();) {
      const std::string_view bytes = in.Take(Cursor(in.rest().substr(9)).LittleEndian(4));
      const binlog::Event event = binlog::ParseEvent(bytes, format_);
      assembler.Feed(bytes);
      AddEvent(event, std::string(bytes.substr(0, bytes.size() - 4)));
      if (event.type == EventType::kQuery) AddQuery(event);
      if (event.type == EventType::kTableMap) AddTableMap(event);
      if (const auto rows = binlog::ParseRowsEvent(event)) AddRows(event, *rows);
    }
    assembler.Flush();
    EndEvents();
    Add("ddl", DdlSeed(0, static_cast<char>(is_mariadb_), statements_));
  }

  void Append(std::string_view records, const staging::Checkpoint& end) override {
    Add("segments", Input::Join(Varied(), {point_.Serialize(), end.point.Serialize(), std::string(records)}));
    std::string packed;
    staging::PackSegment({7, true, point_, end.point}, records, packed);
    if (made_ % 8 == 0) Add("segments", Input::Join(0, {packed.substr(0, packed.size() - 8)}));
    point_ = end.point;
    parts_.clear();
  }
  void AppendPart(std::string_view records) override { parts_.emplace_back(records); }
  std::string ReadPart(std::size_t part) override { return parts_.at(part); }
  void KeepFirstParts(std::size_t count) override { parts_.resize(count); }
  void Hold(std::uint64_t branch, std::size_t part, std::string_view records) override {
    held_[{branch, part}] = records;
  }
  std::string ReadHeld(std::uint64_t branch, std::size_t part) override { return held_.at({branch, part}); }
  void Release(std::uint64_t) override {}

 private:
  void Add(const char* target, std::string seed) {
    if (seed.size() <= kLargestSeed) seeds_[target].insert(std::move(seed));
  }

  std::uint8_t Varied() { return ++made_ % 24; }

  void AddEvent(const binlog::Event& event, std::string bytes) {
    using enum EventType;
    if (event.type == kFormatDescription || event.type == kPreviousGtids) {
      opening_.push_back(std::move(bytes));
      return;
    }
    const bool opens_group = event.type == kGtid || event.type == kAnonymousGtid || event.type == kMariadbGtid;
    // The outcome of an XA transaction stays with its rows.
    if (opens_group && event_bytes_ > kUsualSeed && last_type_ != kXaPrepare) EndEvents();
    last_type_ = event.type;
    if (bytes.size() > kUsualSeed && binlog::ParseRowsEvent(event)) return;
    event_bytes_ += bytes.size();
    events_.push_back(std::move(bytes));
  }

  void EndEvents() {
    std::string rotate = std::string(binlog::kEventHeaderSize, '\0') + std::string("\4\0\0\0\0\0\0\0bin.000001", 18);
    rotate[4] = static_cast<char>(EventType::kRotate);
    events_.insert(events_.begin(), opening_.begin(), opening_.end());
    events_.insert(events_.begin(), rotate);
    Add("events", Input::Join(Varied() * 2, events_));
    const auto is_map = [](const std::string& event) { return event[4] == static_cast<char>(EventType::kTableMap); };
    const auto map = std::ranges::find_if(events_, is_map);
    if (made_ % 16 == 0 && map != events_.end()) {
      rotate[4] = static_cast<char>(EventType::kTransactionPayload);
      events_.insert(map, rotate.substr(0, binlog::kEventHeaderSize));
      for (const int options : {0, +kInPieces}) Add("events", Input::Join(options, events_));
    }
    events_.clear();
    event_bytes_ = 0;
  }

  void AddQuery(const binlog::Event& event) {
    const binlog::QueryEvent query = binlog::ParseQueryEvent(event, inflater_);
    if (query.kind == binlog::QueryKind::kOther) statements_.append(query.text) += ";\n";
  }

  void AddTableMap(const binlog::Event& event) {
    maps_[Cursor(event.body).LittleEndian(binlog::kTableIdSize)] = event.body;
    tables_.Bind(event);
  }

  void AddRows(const binlog::Event& event, const binlog::RowsEvent& rows) {
    const binlog::TableMap* const table = tables_.Find(rows.table_id);
    if (table == nullptr || !table->is_kept || rows.images.empty()) return;
    Add("rows", Input::Join(Varied() | (is_mariadb_ ? 0x80 : 0),
                            {maps_[rows.table_id], static_cast<char>(event.type) + std::string(event.body)}));
    if (table->json_columns > 0) AddJson(rows, *table);
  }

  // Read as blobs, documents and edits come out as they are logged.
  void AddJson(const binlog::RowsEvent& rows, binlog::TableMap table) {
    for (binlog::Field& field : table.fields) {
      if (field.encoding == binlog::Encoding::kJson) field.encoding = binlog::Encoding::kBytes;
    }
    std::string images;
    binlog::RowDecoder().AppendImages(rows, table, format_, images);
    std::vector<std::string> values;
    for (Cursor in(images); !in.empty();) values.emplace_back(ReadValue(in).bytes);
    for (std::size_t place = 0; place < values.size(); ++place) {
      if (table.shape.columns[place % rows.columns].type != ColumnType::kJson) continue;
      const bool is_after = rows.has_value_options && place / rows.columns % 2 == 1;
      const bool is_edits = is_after && values[place].size() > 2 && values[place][2] == '$';
      Add("json",
          is_edits ? Input::Join(0, {values[place - rows.columns], values[place]}) : Input::Join(0, {values[place]}));
    }
  }

  bool is_mariadb_;
  Seeds& seeds_;
  unsigned made_ = 0;
  binlog::Format format_;
  binlog::Inflater inflater_;
  binlog::TableMaps tables_{{{.databases = {"*"}}}};
  std::map<std::uint64_t, std::string> maps_;
  std::string statements_;

  std::vector<std::string> opening_;
  std::vector<std::string> events_;
  std::size_t event_bytes_ = 0;
  EventType last_type_{};

  ResumePoint point_{{"bin.000001", 4, GtidSet(), "1"}};
  std::vector<std::string> parts_;
  std::map<std::pair<std::uint64_t, std::size_t>, std::string> held_;
};

// What the cases lack, or have only in large sizes.
std::string RarerEvents(Flavour flavour) {
  std::string rows =
      "CREATE TABLE t (id INT PRIMARY KEY, j JSON, t TEXT);"
      "INSERT INTO t VALUES (1, '{\"a\": [1, 2.5, {\"b c\": null}], \"\\\\u00e9\": [[], true], \"z\": \"long enough to "
      "make edits the smaller form of an update\"}', REPEAT('t', 300));"
      "UPDATE t SET j = JSON_SET(j, '$.a[2].\"b c\"', 7, '$.a[1]', 'x');"
      "UPDATE t SET j = JSON_REMOVE(j, '$.a[0]'); UPDATE t SET j = JSON_SET(j, '$.a[5]', 1);"
      "INSERT INTO t VALUES (2, JSON_ARRAY(1.50, DATE'2024-02-29', TIME'-1:02:03.4', NOW(6), x'00FF', 1e100, "
      "18446744073709551615, -70000), '');";
  if (flavour == Flavour::kMariaDb) {
    return "SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10;"
           "CREATE TABLE t (id INT PRIMARY KEY, t TEXT); INSERT INTO t VALUES (1, REPEAT('t', 300));"
           "UPDATE t SET id = 2; DELETE FROM t; SET GLOBAL log_bin_compress = OFF, GLOBAL mysql56_temporal_format = "
           "OFF;"
           "CREATE TABLE old (a TIME, b DATETIME, c TIMESTAMP NULL); INSERT INTO old VALUES ('-1:02:03', NOW(), "
           "NOW());";
  }
  if (flavour == Flavour::kMySql57) return rows;
  const auto as_gtid = [](std::string_view gtid) {
    return fmt::format("SET gtid_next = '3e11fa47-71ca-11e1-9e33-c80aa9429562:{}'; BEGIN; COMMIT;", gtid);
  };
  return "SET binlog_row_value_options = PARTIAL_JSON;" + rows +
         "SET binlog_transaction_compression = ON; UPDATE t SET t = REPEAT('u', 200);" + as_gtid("5") +
         (flavour == Flavour::kMySql80 ? "" : as_gtid("tag:3"));
}

}  // namespace

void AddLoggedSeeds(Flavour flavour, Seeds& seeds) {
  const bool is_mariadb = flavour == Flavour::kMariaDb;
  test::Options options{"--sync-binlog=0"};
  if (!is_mariadb) options.emplace_back("--gtid-mode=OFF_PERMISSIVE");
  test::MySqlServer source(flavour, options);

  std::set<std::string> scripts;
  for (const auto& file : std::filesystem::directory_iterator(SOURCE_DIRECTORY "/tests/cases/sql")) {
    const std::string text = test::ReadFile(file);
    const std::string_view servers = Split(text, "-- servers:").back();
    if (Split(servers, "\n")[0].find(ToString(flavour)) != std::string_view::npos) scripts.insert(text);
  }
  const auto add = [&](const std::string& script) {
    source.Run(script, source.CreateDatabase());
    source.Run("FLUSH BINARY LOGS");  // The first event of a file that is open fails its checksum.
    const std::string index = test::ReadFile(source.data_directory() / "bin.index");
    const std::vector<std::string_view> files = Split(index, "\n");
    LoggedSeeds(is_mariadb, seeds).AddFile(test::ReadFile(source.data_directory() / files.at(files.size() - 3)));
  };
  source.Run("FLUSH BINARY LOGS");
  // On MySQL its GTIDs then open the later files. On MariaDB it leaves a setting behind.
  if (!is_mariadb) add(RarerEvents(flavour));
  for (const std::string& script : scripts) add(script);
  if (is_mariadb) add(RarerEvents(flavour));
}

}  // namespace binlogsync::fuzz
