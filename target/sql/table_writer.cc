#include "target/sql/table_writer.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "common/model/cells.h"
#include "target/drift.h"
#include "target/sql/spool.h"
#include "target/sql/table_editor.h"
#include "target/sql/values.h"

namespace binlogsync::sql {
namespace {

constexpr std::string_view kFormLead = "form ";

std::vector<std::string_view> ViewsOf(const std::vector<std::string>& rows) { return {rows.begin(), rows.end()}; }

// The first cells of a row.
std::string_view FirstCells(std::string_view row, std::size_t count) {
  std::string_view rest = row;
  while (count-- > 0) TakeCell(rest);
  return row.substr(0, row.size() - rest.size());
}

class SqlTableWriter final : public TableWriter {
 public:
  SqlTableWriter(Session& session, Bookkeeping& books, const Layout& layout)
      : session_(session),
        dialect_(session.dialect()),
        books_(books),
        layout_(layout),
        table_(dialect_, layout, session.Settled().Describe(session.PlaceOf(layout))),
        place_(table_.actual.place),
        delete_from_("DELETE FROM " + dialect_.Qualified(place_)),
        encoder_(MakeRowEncoder(layout, table_.columns)),
        insert_(Shared(dialect_.Insert(place_, table_.written))),
        whole_(table_.columns) {
    RequireTransactional(table_.actual);
    std::ranges::copy(table_.extras, std::back_inserter(whole_));
  }

  RowEncoder& encoder() override { return *encoder_; }

  [[nodiscard]] bool HasColumnsOfItsOwn() const override { return !table_.extras.empty(); }

  [[nodiscard]] std::string CellFormat(std::size_t column) const override {
    if (IsFolded(column)) return "text";
    return std::string(kFormLead) + std::to_string(static_cast<int>(table_.columns[column].form));
  }

  void Apply(const TableDelta& delta) override {
    session_.Touch(place_);
    converging_ = delta.converging;
    Delete(delta.deleted);
    if (!delta.surplus.empty()) RemoveCopies(delta.surplus);
    // An UPDATE checks a unique index row by row, and would fail where rows swap their values.
    const bool rewrites_all = table_.has_other_unique_index || !table_.has_unique_key;
    std::vector<TableDelta::Update> rewritten;
    std::map<std::string, std::vector<std::string_view>> by_logged_columns;
    for (const TableDelta::Update& patch : delta.patched) {
      if (table_.has_other_unique_index || (delta.patches_move_rows && KeyOf(patch.row) != patch.key)) {
        rewritten.push_back(patch);
        continue;
      }
      std::string logged;
      for (std::string_view row = patch.row; !row.empty();) logged += TakeCell(row) == kNotLoggedCell ? '0' : '1';
      by_logged_columns[logged].push_back(patch.row);
    }
    std::vector<std::string> keys;
    keys.reserve(rewrites_all ? delta.updated.size() : 0);
    for (const std::string_view row : rewrites_all ? Rows(delta.updated) : Rows()) {
      rewritten.push_back({keys.emplace_back(KeyOf(row)), row});
    }
    for (const auto& [logged, rows] : by_logged_columns) {
      if (const auto update = UpdateOf(logged)) session_.Queue(update, rows, Expecting(rows.size()));
    }
    if (!rewritten.empty()) Rewrite(rewritten);
    if (!rewrites_all && !delta.updated.empty()) Overwrite(delta.updated);
    session_.Queue(insert_, delta.inserted, table_.Explaining());
  }

  void Lookup(const RowLookup& lookup, const std::function<bool(std::vector<std::string>&)>& visit) override {
    std::vector<std::uint32_t> places = lookup.by;
    std::ranges::copy(lookup.wanted, std::back_inserter(places));
    std::vector<ActualColumn> columns;
    columns.reserve(places.size());
    for (const std::uint32_t place : places) columns.push_back(table_.columns[place]);
    Spool found;
    Find(lookup, columns, [&](std::string_view row) {
      row.remove_prefix(FirstCells(row, lookup.by.size()).size());
      std::string spread;
      for (std::uint32_t place = 0; place < table_.columns.size(); ++place) {
        spread += std::ranges::binary_search(lookup.wanted, place) ? TakeCell(row) : kNotLoggedCell;
      }
      found.Add(std::move(spread));
    });
    std::vector<std::string> page = found.Take();
    while (visit(page) && !(page = found.Take()).empty()) {
    }
  }

 private:
  [[nodiscard]] bool IsFolded(std::size_t column) const {
    const ColumnType type = layout_.columns[column].source.type;
    return table_.columns[column].form == Form::kText &&
           (type == ColumnType::kChar || type == ColumnType::kVarchar || type == ColumnType::kText);
  }

  std::string KeyOf(std::string_view row) {
    SplitCells(row, cells_);
    std::string key;
    for (const std::uint32_t place : layout_.key) key += cells_[place];
    return key;
  }

  const CollationFold& FoldOf(const std::string& collation) {
    const auto [fold, is_new] = folds_.try_emplace(collation);
    if (const auto stored = is_new ? books_.Find(kFoldRecords, collation) : std::nullopt) {
      fold->second = CollationFold::Parse(*stored);
    }
    return fold->second;
  }

  void Select(const Statement& query, Rows values, std::span<const ActualColumn> columns,
              const std::function<void(std::string_view)>& visit) {
    session_.Touch(place_);
    Driver& driver = session_.InTransaction();
    try {
      driver.Select(query, query.parameters.empty() ? Rows() : values, columns, visit);
    } catch (const DriverError& error) {
      table_.Explaining().on_failure(error);
    }
  }

  // Hands over the rows that `lookup` asks for, as cells of `columns`, which start with those that it goes by. The
  // server narrows them down as far as it can, and the rest is compared here.
  void Find(const RowLookup& lookup, std::span<const ActualColumn> columns,
            const std::function<void(std::string_view)>& visit) {
    const std::string select = SelectFrom(dialect_, place_, columns);
    if (lookup.by.empty()) return Select({select}, {}, columns, visit);
    std::vector<Field> narrowing;
    std::vector<const CollationFold*> folds;
    for (const std::uint32_t place : lookup.by) {
      const std::string& collation = layout_.columns[place].source.collation;
      const ActualColumn& column = table_.columns[place];
      const bool is_folded = lookup.by_collation && IsFolded(place);
      if (column.is_comparable && (!is_folded || dialect_.ComparesAs(column, collation))) {
        narrowing.push_back({column, static_cast<std::uint32_t>(folds.size())});
      }
      folds.push_back(is_folded ? &FoldOf(collation) : nullptr);
    }
    const Statement query = Where(dialect_, select, narrowing);
    ForEachMatchable(dialect_, lookup.values, narrowing.size(), [&](Rows values) {
      const std::unordered_set<std::string_view> asked(values.begin(), values.end());
      std::string match;
      Select(query, values, columns, [&](std::string_view row) {
        match.clear();
        std::string_view rest = row;
        for (const CollationFold* fold : folds) {
          const std::string_view cell = TakeCell(rest);
          fold == nullptr || cell == kNullCell ? static_cast<void>(match += cell)
                                               : AppendCell(match, fold->Apply(CellBytes(cell)));
        }
        if (asked.contains(match)) visit(row);
      });
    });
  }

  // Counts it as drift if fewer rows are found.
  [[nodiscard]] Sequel Expecting(std::uint64_t expected) const {
    Sequel sequel = table_.Explaining();
    if (converging_) return sequel;
    sequel.on_done = [expected, table = table_.source_name](std::uint64_t rows, Driver& /*driver*/,
                                                            metrics::Tally& tally) {
      if (rows < expected) NoteDrift(table, expected - rows, &tally);
    };
    return sequel;
  }

  void Delete(Rows keys) {
    if (keys.empty()) return;
    if (!delete_) delete_ = Shared(Where(dialect_, delete_from_, table_.key_alone));
    session_.Queue(delete_, keys, Expecting(keys.size()));
  }

  // For rows that keep their key, given which of their cells are logged. Null if there is nothing to set.
  std::shared_ptr<const Statement> UpdateOf(const std::string& logged) const {
    std::vector<Field> set;
    std::string kept;
    for (const Field& field : table_.written) {
      if (logged[field.cell] == '1' && std::ranges::count(layout_.key, field.cell) == 0) set.push_back(field);
      // Or a column of the user's with ON UPDATE would take the clock's time.
      if (logged[field.cell] == '0' && field.column.form == Form::kDateTime) {
        kept += ", " + dialect_.Quote(field.column.name) + " = " + dialect_.Quote(field.column.name);
      }
    }
    if (set.empty()) return nullptr;
    std::optional<Statement> many = dialect_.UpdateMany(place_, set, table_.key_in_row);
    return Shared(many ? std::move(*many) : UpdateStatement(dialect_, place_, set, table_.key_in_row, kept));
  }

  // Whole rows that keep their key. Those that are missing are added.
  void Overwrite(Rows rows) {
    if (!upsert_) {
      upsert_ = Shared(dialect_.Upsert(place_, table_.written, table_.key_in_row));
      if (!dialect_.traits().upsert_counts_inserts) update_ = UpdateOf(std::string(table_.columns.size(), '1'));
    }
    Sequel sequel = table_.Explaining();
    if (update_ && !converging_) {
      sequel.on_done = [upsert = Write{upsert_, {rows.begin(), rows.end()}}, table = table_.source_name](
                           std::uint64_t found, Driver& driver, metrics::Tally& tally) {
        if (found >= upsert.rows.size()) return;
        NoteDrift(table, upsert.rows.size() - found, &tally);
        upsert.RunOn(driver);
      };
      return session_.Queue(update_, rows, std::move(sequel));
    }
    if (dialect_.traits().upsert_counts_inserts && !converging_) {
      sequel.on_done = [table = table_.source_name](std::uint64_t added, Driver& /*driver*/, metrics::Tally& tally) {
        if (added > 0) NoteDrift(table, added, &tally);
      };
    }
    session_.Queue(upsert_, rows, std::move(sequel));
  }

  // Takes rows with a cell for each column of `whole_`.
  [[nodiscard]] std::shared_ptr<const Statement> InsertOfWhole() const {
    std::vector<Field> fields = table_.written;
    for (std::uint32_t cell = table_.columns.size(); cell < whole_.size(); ++cell)
      fields.push_back({whole_[cell], cell});
    return Shared(dialect_.Insert(place_, fields));
  }

  void InsertWhole(Spool& rows) {
    const std::shared_ptr<const Statement> insert = InsertOfWhole();
    for (std::vector<std::string> page; !(page = rows.Take()).empty(); session_.Settled()) {
      session_.Queue(insert, ViewsOf(page), table_.Explaining());
    }
  }

  // Deletes the rows and inserts them as they are to be, so that they can trade keys and other unique values.
  void Rewrite(std::span<const TableDelta::Update> patches) {
    std::vector<std::string_view> keys;
    RowLookup lookup{.by = layout_.key};
    std::unordered_map<std::string_view, std::string_view> unread;
    for (const TableDelta::Update& patch : patches) {
      keys.push_back(patch.key);
      unread.emplace(patch.key, patch.row);
      if (HasColumnsOfItsOwn() || HasUnloggedCell(patch.row)) lookup.values.push_back(patch.key);
    }
    std::vector<ActualColumn> columns;
    for (const Field& field : table_.key_alone) columns.push_back(field.column);
    std::ranges::copy(whole_, std::back_inserter(columns));
    Spool completed;
    Find(lookup, columns, [&](std::string_view stored) {
      const std::string_view key = FirstCells(stored, layout_.key.size());
      const auto patch = unread.extract(key);
      if (!patch) return;
      stored.remove_prefix(key.size());
      std::string row;
      for (std::string_view given = patch.mapped(); !given.empty();) {
        const std::string_view cell = TakeCell(given);
        const std::string_view under = TakeCell(stored);
        row += cell == kNotLoggedCell ? under : cell;
      }
      completed.Add(std::move(row.append(stored)));
    });
    Delete(keys);
    InsertWhole(completed);
    std::vector<std::string_view> as_given;
    for (const TableDelta::Update& patch : patches) {
      if (unread.contains(patch.key) && !HasUnloggedCell(patch.row)) as_given.push_back(patch.row);
    }
    session_.Queue(insert_, as_given, table_.Explaining());
  }

  // Rows with NULL in the same columns share their statements, and so their scans of the table.
  void RemoveCopies(std::span<const TableDelta::Surplus> surplus) {
    std::unordered_map<std::string_view, std::int64_t> copies;
    std::map<std::string, std::vector<std::string_view>> by_nulls;
    for (const TableDelta::Surplus& each : surplus) {
      copies[each.row] = each.copies;
      SplitCells(each.row, cells_);
      std::string nulls;
      for (std::size_t place = 0; place < cells_.size(); ++place) {
        if (cells_[place] == kNullCell) nulls += " AND " + dialect_.Quote(table_.columns[place].name) + " IS NULL";
      }
      by_nulls[nulls].push_back(each.row);
    }
    for (const auto& [nulls, rows] : by_nulls) {
      SplitCells(rows[0], cells_);
      std::vector<Field> by;
      for (std::uint32_t place = 0; place < cells_.size(); ++place) {
        if (cells_[place] != kNullCell && table_.columns[place].is_comparable)
          by.push_back({table_.columns[place], place});
      }
      Statement where = by.empty() ? Statement{" WHERE 1 = 1"} : Where(dialect_, "", by, /*is_exact=*/true);
      where.tail += nulls;
      ForEachMatchable(dialect_, rows, by.size(), [&](Rows some) { RemoveMatching(where, some, copies); });
    }
  }

  // Reads all that the condition finds, to learn which of it has to stay.
  void RemoveMatching(const Statement& where, Rows rows,
                      const std::unordered_map<std::string_view, std::int64_t>& copies) {
    const auto led_by = [&](const std::string& lead, const std::string& end = "") {
      Statement statement = where;
      statement.head.insert(0, lead);
      statement.tail += end;
      return statement;
    };
    std::unordered_map<std::string_view, std::int64_t> left;
    for (const std::string_view row : rows) left[row] = copies.at(row);
    Spool staying;
    bool can_limit = !dialect_.DeleteLimit(1).empty();
    Select(led_by(SelectFrom(dialect_, place_, whole_)), rows, whole_, [&](std::string_view row) {
      constexpr std::string_view kNegativeZero("\0\0\0\x08\x80\0\0\0\0\0\0\0", 12);  // SQL cannot tell it from zero.
      const auto found = left.find(FirstCells(row, table_.columns.size()));
      can_limit = can_limit && found != left.end() && row.find(kNegativeZero) == std::string_view::npos;
      if (found == left.end() || --found->second < 0) staying.Add(std::string(row));
    });
    std::vector<std::string_view> wholly;
    std::uint64_t missing = 0;
    for (const std::string_view& row : rows) {
      missing += std::max<std::int64_t>(left[row], 0);
      if (!can_limit || left[row] >= 0) {
        wholly.push_back(row);
      } else {
        session_.Queue(Shared(led_by(delete_from_, dialect_.DeleteLimit(copies.at(row)))), {&row, 1},
                       table_.Explaining());
      }
    }
    if (where.parameters.empty() && !wholly.empty()) wholly.resize(1);
    session_.Queue(Shared(led_by(delete_from_)), wholly, table_.Explaining());
    if (!can_limit) InsertWhole(staying);
    if (missing > 0 && !converging_) NoteDrift(table_.source_name, missing, &session_.SettledTally());
  }

  Session& session_;
  const Dialect& dialect_;
  Bookkeeping& books_;
  Layout layout_;
  BoundTable table_;
  Place place_;
  std::string delete_from_;
  std::unique_ptr<RowEncoder> encoder_;
  std::shared_ptr<const Statement> insert_;
  std::shared_ptr<const Statement> delete_;
  std::shared_ptr<const Statement> update_;
  std::shared_ptr<const Statement> upsert_;
  std::vector<ActualColumn> whole_;  // The layout's columns, and then the extras.
  std::map<std::string, CollationFold> folds_;
  bool converging_ = false;
  std::vector<std::string_view> cells_;
};

}  // namespace

std::unique_ptr<TableWriter> OpenTableWriter(Session& session, Bookkeeping& books, const Layout& layout) {
  return std::make_unique<SqlTableWriter>(session, books, layout);
}

Form FormOf(const std::string& cell_format) {
  return cell_format.starts_with(kFormLead) ? static_cast<Form>(std::stoi(cell_format.substr(kFormLead.size())))
                                            : Form::kText;
}

}  // namespace binlogsync::sql
