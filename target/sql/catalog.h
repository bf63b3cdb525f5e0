#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Tables as a target database has them. Names are spelled as its catalogue does, and are not quoted. The structs are
// stored in the journal: add members freely, and keep those that are there.
namespace binlogsync::sql {

struct Place {
  std::string schema;
  std::string name;

  [[nodiscard]] std::string ToString() const { return schema + "." + name; }
  auto operator<=>(const Place&) const = default;
};

// What the bytes of a column's cells are. It follows from the column's type in the target alone, and a value has one
// spelling in it, so cells that are read back equal those that were written. Stored: add at the end only.
enum class Form : std::uint8_t {
  kInteger,   // Eight bytes, big-endian.
  kUnsigned,  // Likewise.
  kFloat,     // As kDouble, of a number that a float holds.
  kDouble,    // The bits of a double, big-endian.
  kDecimal,   // "-12.5": no zero leads or ends it needlessly.
  kDate,      // "2017-06-21".
  kDateTime,  // "2017-06-21 08:30:00.25", in UTC for a TIMESTAMP. No zero ends a fraction.
  kTime,      // "-838:59:59.25", likewise.
  kText,      // UTF-8; see ActualColumn::charset.
  kBytes,     // EWKB for a geometry.
  kGeometry,  // As MySQL stores it.
};

struct ActualColumn {
  std::string name;
  std::string type;  // As DDL takes it, with no NULL clause.
  bool not_null = false;
  bool is_generated = false;  // It cannot be written.

  Form form = Form::kText;
  std::uint32_t size = 0;     // For the dialect's and the driver's own use, as are the next two.
  int driver_type = 0;        // An ODBC type, say.
  std::string collation;      // Empty where the dialect does not care.
  bool is_comparable = true;  // Whether a WHERE may test it for equality, unlike a CLOB.

  // What it holds. The encoder refuses a value that would be cut, and substitutes as said here.
  std::optional<std::uint32_t> scale;  // Digits after the point of a decimal or of seconds. Unset for any number.
  std::uint32_t padded_to = 0;         // Of bytes: zeros fill them up to this size.
  bool drops_trailing_spaces = false;
  bool holds_nul = true;       // If not, U+FFFD stands in.
  bool empty_is_null = false;  // Then NULL stands for the empty string, or one space in a key and where NULL is barred.
  // Whether `=` holds texts equal that differ in these. Keys that the source may tell apart by them are refused.
  bool ignores_case = false;
  bool ignores_trailing_spaces = false;
  // If set, it holds only dates of the calendar from year 1, and this one ("0001-01-01") stands in for the others.
  std::string least_date;
  // Of a MySQL target. Text of this very character set that UTF-8 cannot stand for is kept as kRawText and its bytes.
  std::string charset;

  bool operator==(const ActualColumn&) const = default;
};

inline constexpr char kRawText = '\xFF';

struct ActualIndex {
  std::string name;
  std::vector<std::string> columns;  // An empty name for an expression.
  bool is_unique = false;
  bool is_primary = false;
  std::vector<std::uint32_t> prefixes;  // Empty, or for each column how much of it is indexed; zero for all.

  bool operator==(const ActualIndex&) const = default;
};

struct ActualTable {
  Place place;
  std::vector<ActualColumn> columns;  // None if there is no such table.
  std::vector<ActualIndex> indexes;
  bool is_view = false;
  bool is_transactional = true;
  // Whether it bears the mark that Dialect::CreateTable gives. Unset where the dialect has none.
  std::optional<bool> is_marked;
  // Whether something besides columns and indexes may be tied to this very table that another under its name would
  // lack: a trigger, a constraint, a grant, a view. Such a table is refilled and never swapped. When in doubt, true.
  bool has_attachments = true;
  std::string foreign_key;  // The name of one that leads from it or to it, if that is known.

  [[nodiscard]] bool exists() const { return !columns.empty(); }

  // By its very name, or else in any letter case. Null if there is none.
  [[nodiscard]] const ActualColumn* Find(const std::string& name) const;
};

}  // namespace binlogsync::sql
