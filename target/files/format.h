#pragma once

#include <memory>
#include <span>

#include "common/model/position.h"
#include "target/files/values.h"

// The lines of each format, in UTF-8. They are encoded afterwards, so a trail byte is never taken for a mark.
namespace binlogsync::files {

enum class Change { kInsert, kUpdate, kUpsert, kDelete };
inline constexpr std::array kChangeNames{"insert", "update", "upsert", "delete"};

// All that a stream tells of besides rows.
struct Event {
  enum class Kind { kBegin, kCommit, kCreate, kAlter, kTruncate, kRename, kDrop };

  // Where a column was before kAlter, or else the cell that the rows get in it.
  struct Origin {
    std::optional<std::uint32_t> place;
    std::string fill;
  };

  Kind kind;
  Layout table;   // As it is afterwards.
  Layout before;  // Of kAlter and kRename.
  std::vector<Origin> origins;
  std::int64_t number = 0;  // Of the batch that kBegin starts.
  std::optional<Position> position;
};

// Prints the rows of one table.
class RowPrinter {
 public:
  virtual ~RowPrinter() = default;

  // A file of plain rows is these three in turn, with any number of calls of the second.
  virtual void AppendHead(std::string& /*out*/) {}
  virtual void AppendRows(std::span<const std::string_view> rows, std::string& out) = 0;
  virtual void AppendTail(std::string& /*out*/) {}

  // The rows are whole, but one that is deleted from a table with a key has only that.
  virtual void AppendChanges(Change change, std::span<const std::string_view> rows, std::string& out) = 0;
};

struct Format {
  std::unique_ptr<RowPrinter> (*make_printer)(const Layout&, const Style&);
  void (*append_event)(const Event&, const Style&, std::string& out);
  std::string (*start_of_changes)(const Style&) = [](const Style&) { return std::string(); };
};

extern const Format kJsonFormat;
extern const Format kDelimitedFormat;
extern const Format kSqlFormat;

const Format& FormatOf(const Style& style);

// For jobs alone, which have no changes or events.
std::unique_ptr<RowPrinter> MakeDataxPrinter(const Layout& layout, const Style& style);

const char* NameOf(Event::Kind kind);

// What the formats share.
std::string EventAsJson(const Event& event, const Style& style);
void AppendJsonString(std::string_view text, std::string& out);
void AppendCsvQuoted(std::string_view text, std::string& out);
// The override, or else the type as MySQL spells it, with no character set.
std::string TypeName(const LayoutColumn& column);

}  // namespace binlogsync::files
