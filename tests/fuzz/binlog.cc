#include <zlib.h>
#include <zstd.h>

#include <boost/json/parse.hpp>
#include <map>

#include "common/model/error.h"
#include "common/model/json_patch.h"
#include "miner/binlog/assembler.h"
#include "miner/binlog/binary_json.h"
#include "tests/fuzz/encoding.h"
#include "tests/fuzz/targets.h"

namespace binlogsync::fuzz {
namespace {

using binlog::EventType;

// What the miner stages, the loader must be able to read.
void RequireReadable(std::string_view records) {
  try {
    std::map<std::uint32_t, std::size_t> widths;
    staging::ChangeReader reader(records);
    while (const std::optional<Change> change = reader.Next()) {
      if (const auto* shape = std::get_if<TableShape>(&*change)) widths[shape->slot] = shape->columns.size();
      const auto* rows = std::get_if<RowChanges>(&*change);
      if (rows == nullptr) continue;
      Require(widths.contains(rows->slot), "rows follow their shape");
      const std::size_t width = widths[rows->slot] * (rows->operation == RowOperation::kUpdate ? 2 : 1);
      std::size_t values = 0;
      for (Cursor in(rows->images); !in.empty(); ++values) ReadValue(in);
      Require(width == 0 ? values == 0 : values % width == 0, "images are whole");
    }
  } catch (const Error&) {
    Require(false, "staged records can be read");
  }
}

class CheckingStore final : public binlog::Store {
 public:
  void Append(std::string_view records, const staging::Checkpoint& end) override {
    RequireReadable(records);
    Require(!end.point.Serialize().empty(), "a checkpoint can be stored");
    parts_.clear();
  }
  void AppendPart(std::string_view records) override { RequireReadable(parts_.emplace_back(records)); }
  std::string ReadPart(std::size_t part) override { return parts_.at(part); }
  void KeepFirstParts(std::size_t count) override { parts_.resize(count); }
  void Hold(std::uint64_t branch, std::size_t part, std::string_view records) override {
    Require(held_[branch].size() == part, "held parts come in order");
    held_[branch].emplace_back(records);
  }
  std::string ReadHeld(std::uint64_t branch, std::size_t part) override { return held_.at(branch).at(part); }
  void Release(std::uint64_t branch) override { Require(held_.erase(branch) == 1, "only what is held is released"); }

 private:
  std::vector<std::string> parts_;
  std::map<std::uint64_t, std::vector<std::string>> held_;
};

bool IsOfType(std::string_view event, EventType type) {
  return event.size() >= binlog::kEventHeaderSize && static_cast<EventType>(event[4]) == type;
}

std::string Framed(std::string event, bool with_checksum) {
  constexpr std::size_t kSizePlace = 9;
  if (event.size() < binlog::kEventHeaderSize) return event;
  const auto size = static_cast<std::uint32_t>(event.size() + (with_checksum ? 4 : 0));
  std::memcpy(&event[kSizePlace], &size, sizeof size);
  const auto sum = static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(event.data()), event.size()));
  return event.append(reinterpret_cast<const char*>(&sum), with_checksum ? sizeof sum : 0);
}

// Of the events after `place`, which is left at the last of them.
std::string PayloadBody(const Input& input, std::size_t& place) {
  std::string events;
  while (place + 1 < input.size() && !IsOfType(input[place], EventType::kXid)) {
    events += Framed(std::string(input[++place]), /*with_checksum=*/false);
  }
  std::string packed(ZSTD_compressBound(events.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), events.data(), events.size(), 1));
  return std::string("\2\1\0\0", 4) + packed;
}

binlog::DumpPlan PlanFor(const Input& input) {
  binlog::DumpPlan plan{"1", {"bin.000001", 4, std::nullopt, "1"}};
  if (input.Has(kHasGtids)) plan.staged.gtids.emplace();
  if (input.Has(kUpgradesToGtids)) plan.upgrade = binlog::DumpPlan::GtidUpgrade{1, {}};
  if (input.Has(kRereads)) {
    plan.rereads_from = plan.staged;
    plan.staged.offset = 1000;
  }
  return plan;
}

staging::Filter AllTables(bool ignore_case) { return {{.databases = {"*"}, .ignore_case = ignore_case}}; }

bool IsJson(std::string_view text) {
  boost::json::parse_options options;
  options.max_depth = 10'000;
  options.allow_invalid_utf8 = true;
  boost::json::error_code error;
  boost::json::parse(text, error, {}, options);
  return !error;
}

}  // namespace

void FuzzEvents(const Input& input) {
  CheckingStore store;
  binlog::Assembler assembler(PlanFor(input), input.Has(kRereads) ? std::nullopt : std::optional<std::string>(""),
                              AllTables(input.Has(kIgnoresCase)), store, input.Has(kSmallSegments) ? 16 : 1 << 20);
  bool has_checksums = true;
  for (std::size_t place = 0; place < input.size(); ++place) {
    std::string event(input[place]);
    if (!input.Has(kUnframed)) {
      const bool is_format = IsOfType(event, EventType::kFormatDescription);
      if (is_format) has_checksums = event.back() == 1;
      if (IsOfType(event, EventType::kTransactionPayload) && event.size() == binlog::kEventHeaderSize) {
        event += PayloadBody(input, place);
      }
      event = Framed(std::move(event), has_checksums || is_format);
    }
    const std::vector<char> exact(event.begin(), event.end());
    const std::string_view bytes(exact.data(), exact.size());
    if (input.Has(kInPieces) && !input.Has(kUnframed) && bytes.size() / 2 >= binlog::kEventHeaderSize) {
      assembler.FeedPiece(bytes.substr(0, bytes.size() / 2), /*is_last=*/false);
      assembler.FeedPiece(bytes.substr(bytes.size() / 2), /*is_last=*/true);
    } else {
      assembler.Feed(bytes);
    }
  }
  assembler.Flush();
}

void FuzzRows(const Input& input) {
  binlog::TableMaps tables(AllTables(/*ignore_case=*/false));
  tables.Bind({.type = EventType::kTableMap, .body = input[0]});
  const binlog::TableMap& table = *tables.Find(Cursor(input[0]).LittleEndian(binlog::kTableIdSize));
  Cursor in(input[1]);
  const auto rows = binlog::ParseRowsEvent({.type = static_cast<EventType>(in.Byte()), .body = in.rest()});
  if (!rows || !table.is_kept) binlog::ThrowCorrupt("there are no rows to decode");

  static binlog::RowDecoder decoder;
  const bool is_mariadb = input.Has(0x80);
  std::string records = table.shape_record;
  const std::size_t images_begin = staging::OpenRowChanges(records, {table.shape.slot, rows->operation});
  decoder.AppendImages(*rows, table, {.version = {is_mariadb, is_mariadb ? 101114U : 80402U}}, records);
  staging::CloseRowChanges(records, images_begin);
  RequireReadable(records);
  EncodeImages(table.shape, std::string_view(records).substr(images_begin), input.options() & 0x7F);
}

void FuzzJson(const Input& input) {
  const std::uint32_t version = input.Has(1) ? 50720 : 80402;
  std::string document;
  binlog::AppendJsonText(document, input[0], version);
  Require(IsJson(document), "a binary document prints as JSON");
  std::string patch;
  std::string scratch;
  binlog::AppendJsonPatch(patch, input[1], version, scratch);
  // A document that is read back from a text column may be anything.
  if (input.size() > 2) document = input[2];
  const std::string patched = ApplyJsonPatch(document, patch);
  Require(input.size() > 2 || IsJson(patched), "a patched document is JSON");
}

}  // namespace binlogsync::fuzz
