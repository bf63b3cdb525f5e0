#include "target/files/kept_rows.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <mutex>

#include "common/model/cells.h"
#include "target/files/values.h"

namespace binlogsync::files {
namespace {

constexpr std::size_t kPageBytes = std::size_t{512} << 10;
constexpr std::string_view kFoldRecords = "fold";

std::string KeptName(const Entry& entry) { return fmt::format("kept_{}", entry.id); }

// Parsing one takes milliseconds, and writers are opened after every schema change.
std::shared_ptr<const CollationFold> ParsedFold(const std::string& stored) {
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<const CollationFold>> parsed;
  const std::lock_guard lock(mutex);
  auto& fold = parsed[stored];
  if (!fold) fold = std::make_shared<CollationFold>(CollationFold::Parse(stored));
  return fold;
}

}  // namespace

Stash::Stash(Sqlite& database) : database_(database) {
  static std::atomic<std::int64_t> made = 0;
  id_ = ++made;
  database_.Run("CREATE TEMP TABLE IF NOT EXISTS stash (owner INTEGER, row BLOB)");
}

void Stash::Add(std::string_view row) {
  if (bytes_ < kPageBytes) {
    bytes_ += page_.emplace_back(row).size() + sizeof(std::string);
  } else {
    database_.Run("INSERT INTO stash VALUES (?, ?)", {id_, row});
    has_spilled_ = true;
  }
}

void Stash::Drain(const PageVisitor& visit) {
  for (std::int64_t last = 0; visit(page_) && has_spilled_;) {
    page_.clear();
    for (bytes_ = 0; bytes_ < kPageBytes;) {
      const std::int64_t after = last;
      database_.Run("SELECT rowid, row FROM stash WHERE rowid > ? AND owner = ? ORDER BY rowid LIMIT 1", {after, id_},
                    [&](const Sqlite::Row& row) {
                      last = row.Integer(0);
                      bytes_ += page_.emplace_back(row.Bytes(1)).size() + sizeof(std::string);
                    });
      if (last == after) break;
    }
    if (page_.empty()) break;
  }
  if (has_spilled_) database_.Run("DELETE FROM stash WHERE owner = ?", {id_});
}

KeptRows::KeptRows(State& state, const Entry& entry, const Layout& layout)
    : database_(state.database()),
      name_(KeptName(entry)),
      key_(layout.key),
      lookups_(layout.lookups),
      put_sql_(fmt::format("REPLACE INTO {} VALUES (?, ?", name_)),
      remove_sql_(fmt::format("DELETE FROM {} WHERE key = ?", name_)),
      find_sql_(fmt::format("SELECT row FROM {} WHERE key = ?", name_)),
      matches_(lookups_.size()) {
  for (const std::vector<std::uint32_t>& lookup : lookups_) {
    put_sql_ += ", ?";
    for (const std::uint32_t place : lookup) {
      if (CellFormatOf(layout.columns[place]) != "text") continue;
      database_.Run("SELECT body FROM records WHERE kind = ? AND name = ?",
                    {kFoldRecords, layout.columns[place].source.collation},
                    [&](const Sqlite::Row& row) { folds_[place] = ParsedFold(std::string(row.Bytes(0))); });
    }
  }
  put_sql_ += ")";
}

void KeptRows::DefineCollation(State& state, const std::string& name, const CollationFold& fold) {
  state.Put(kFoldRecords, name, fold.Serialize());
}

void KeptRows::Drop(State& state, const Entry& entry) {
  state.database().Begin();
  state.database().Define("DROP TABLE IF EXISTS " + KeptName(entry));
}

void KeptRows::Create() {
  std::string columns;
  std::string indexes;
  for (std::size_t lookup = 0; lookup < lookups_.size(); ++lookup) {
    columns += fmt::format(", match{} BLOB", lookup);
    indexes += fmt::format("CREATE INDEX {0}_match{1} ON {0} (match{1});", name_, lookup);
  }
  database_.Begin();
  database_.Define(fmt::format("CREATE TABLE {0} (key BLOB, row BLOB{1}); CREATE {2} INDEX {0}_key ON {0} (key); {3}",
                               name_, columns, key_.empty() ? "" : "UNIQUE", indexes));
}

void KeptRows::Rebuild(const std::function<std::string(std::string_view)>& convert) {
  database_.Begin();
  database_.Define(fmt::format("CREATE TABLE rebuilt AS SELECT row FROM {0}; DROP TABLE {0}", name_));
  Create();
  database_.Run("SELECT row FROM rebuilt", {}, [&](const Sqlite::Row& row) { Put(convert(row.Bytes(0))); });
  database_.Define("DROP TABLE rebuilt");
}

// A row with no key is found by its checksum.
std::string_view KeptRows::KeyOf(std::string_view row) {
  SplitCells(row, cells_);
  key_cells_.clear();
  for (const std::uint32_t place : key_) key_cells_ += cells_[place];
  if (key_.empty()) AppendBigEndian(key_cells_, crc32_z(0, reinterpret_cast<const Bytef*>(row.data()), row.size()), 4);
  return key_cells_;
}

void KeptRows::Put(std::string_view row) {
  parameters_ = {KeyOf(row), row};
  for (std::size_t lookup = 0; lookup < lookups_.size(); ++lookup) {
    std::string& match = matches_[lookup];
    match.clear();
    for (const std::uint32_t place : lookups_[lookup]) {
      const auto fold = folds_.find(place);
      if (fold == folds_.end() || cells_[place] == kNullCell) {
        match += cells_[place];
      } else {
        AppendCell(match, fold->second->Apply(CellBytes(cells_[place])));
      }
    }
    parameters_.emplace_back(match);
  }
  database_.Run(put_sql_, parameters_);
}

void KeptRows::Remove(std::string_view key) { database_.Run(remove_sql_, {key}); }

void KeptRows::RemoveCopies(std::string_view row, std::int64_t copies) {
  database_.Run(
      fmt::format("DELETE FROM {0} WHERE rowid IN (SELECT rowid FROM {0} WHERE key = ? AND row = ? LIMIT ?)", name_),
      {KeyOf(row), row, copies});
}

std::string KeptRows::Find(std::string_view key) {
  std::string found;
  database_.Run(find_sql_, {key}, [&found](const Sqlite::Row& row) { found = row.Bytes(0); });
  return found;
}

void KeptRows::Lookup(const RowLookup& lookup, const PageVisitor& visit) {
  database_.Begin();
  Stash found(database_);
  std::string wanted;
  const auto take = [&](const Sqlite::Row& row) {
    SplitCells(row.Bytes(0), cells_);
    wanted.clear();
    for (std::uint32_t place = 0; place < cells_.size(); ++place) {
      wanted += std::ranges::binary_search(lookup.wanted, place) ? cells_[place] : kNotLoggedCell;
    }
    found.Add(wanted);
  };
  if (lookup.by.empty()) database_.Run("SELECT row FROM " + name_, {}, take);
  const auto link = std::ranges::find(lookups_, lookup.by);
  const bool is_by_key = lookup.by == key_ && (!lookup.by_collation || link == lookups_.end());
  const std::string sql =
      is_by_key ? find_sql_ : fmt::format("SELECT row FROM {} WHERE match{} = ?", name_, link - lookups_.begin());
  for (std::size_t value = 0; !lookup.by.empty() && value < lookup.values.size(); ++value) {
    database_.Run(sql, {lookup.values[value]}, take);
  }
  found.Drain(visit);
}

}  // namespace binlogsync::files
