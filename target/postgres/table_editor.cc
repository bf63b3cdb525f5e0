#include "target/postgres/table_editor.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/model/random_name.h"
#include "common/service/log.h"
#include "target/postgres/bookkeeping.h"
#include "target/postgres/bound_table.h"
#include "target/postgres/columns.h"
#include "target/postgres/errors.h"
#include "target/postgres/fold_function.h"
#include "target/postgres/indexes.h"
#include "target/postgres/row_buffers.h"
#include "target/postgres/sql_list.h"

namespace binlogsync::postgres {
namespace {

// Whether the user has tied something to this very table, which another table under its name would not inherit: a
// view, an index, a trigger, a policy, a comment, a column or a grant on one.
bool IsPinned(Connection& connection, const StandingTable& table) {
  if (table.adopted) return true;
  const Result ties = connection.Run(R"(
      SELECT FROM pg_depend d
        LEFT JOIN pg_class i ON d.classid = 'pg_class'::regclass AND i.oid = d.objid
        LEFT JOIN pg_constraint k ON d.classid = 'pg_constraint'::regclass AND k.oid = d.objid
      WHERE refclassid = 'pg_class'::regclass AND refobjid = $1::regclass AND deptype <> 'i'
        AND coalesce(i.relname, k.conname, '') NOT LIKE 'binlogsync\_%' AND coalesce(k.contype, ' ') <> 'n'
      UNION ALL SELECT FROM pg_description WHERE classoid = 'pg_class'::regclass AND objoid = $1::regclass
      UNION ALL SELECT FROM pg_attribute WHERE attrelid = $1::regclass AND attacl IS NOT NULL
      UNION ALL SELECT FROM pg_class c WHERE oid = $1::regclass AND row_to_json(c)->>'relrowsecurity' = 'true')",
                                     {SqlName(table.layout)});
  return ties.rows() > 0 || ReadActualTable(connection, table.layout).columns.size() > table.layout.columns.size();
}

std::optional<std::int64_t> FindOid(Connection& connection, const Layout& table) {
  const Result found = connection.Run(
      "SELECT c.oid::bigint FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1 AND relname "
      "= $2",
      {FittedName(table.schema), FittedName(table.name)});
  return found.rows() == 0 ? std::nullopt : std::optional(found.Integer(0, 0));
}

// Tables are copied in parallel and changed one after the other, so their rows do not meet a foreign key in between.
void RefuseForeignKeys(Connection& connection, const BoundTable& table) {
  const Result key = connection.Run(
      "SELECT conrelid::regclass::text, quote_ident(conname) FROM pg_constraint "
      "WHERE contype = 'f' AND $1::regclass IN (conrelid, confrelid) LIMIT 1",
      {table.sql_name});
  if (key.rows() == 0) return;
  throw Error(ErrorCode::kTargetConflict,
              fmt::format("the target table {} is tied by the foreign key {}, which batches of changes would violate",
                          table.sql_name, key.Bytes(0, 1)),
              fmt::format("ALTER TABLE {} DROP CONSTRAINT {}", key.Bytes(0, 0), key.Bytes(0, 1)));
}

// Makes the grants on `to` those on `from`.
void CopyGrants(Connection& connection, const Layout& from, const Layout& to) {
  const auto grants = [&](const Layout& table) {
    return connection.Run(
        "SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE quote_ident(pg_get_userbyid(grantee)) END, privilege_type, "
        "is_grantable FROM pg_class, aclexplode(relacl) WHERE oid = $1::regclass AND grantee <> relowner",
        {SqlName(table)});
  };
  const Result present = grants(to);
  for (int row = 0; row < present.rows(); ++row) {
    connection.Execute(fmt::format("REVOKE ALL ON {} FROM {}", SqlName(to), present.Bytes(row, 0)));
  }
  const Result wanted = grants(from);
  for (int row = 0; row < wanted.rows(); ++row) {
    connection.Execute(fmt::format("GRANT {} ON {} TO {}{}", wanted.Bytes(row, 1), SqlName(to), wanted.Bytes(row, 0),
                                   wanted.Integer(row, 2) != 0 ? " WITH GRANT OPTION" : ""));
  }
}

std::string KeyAsText(const BoundTable& table, const std::string& qualifier) {
  return fmt::format("ROW({})::text", Listed(table.key, [&](std::uint32_t place) {
                       return WithAllDigits(qualifier + table.columns[place].sql_name, table.columns[place].actual,
                                            table.placement.on_greenplum());
                     }));
}

// "INSERT INTO ... SELECT ... FROM ... n", for two tables with the same layout. `extras` are taken from a relation `e`.
std::string InsertFromSql(const BoundTable& into, const BoundTable& from, const std::vector<std::string>& extras) {
  std::string names = Listed(into.columns, [](const BoundColumn& column) { return column.sql_name; });
  std::string values = Listed(AllPlaces(into), [&](std::uint32_t place) {
    return fmt::format("n.{}::{}", from.columns[place].sql_name, UnsizedType(into.columns[place].actual.base_type));
  });
  for (const std::string& extra : extras) {
    names += ", " + extra;
    values += ", e." + extra;
  }
  return fmt::format("INSERT INTO {} ({}) SELECT {} FROM {} n", into.sql_name, names, values, from.sql_name);
}

bool HasSourceColumn(const Layout& table, const std::string& name) {
  return std::ranges::any_of(table.columns,
                             [&](const LayoutColumn& column) { return SameName(column.source.name, name); });
}

// The source columns that `standing` is distributed by. None unless `table` has them all.
std::vector<std::string> InheritedDistribution(Connection& connection, const Layout& standing, const Layout& table) {
  const ActualTable actual = ReadActualTable(connection, standing);
  if (actual.columns.empty()) return {};
  std::vector<std::string> names;
  for (const int number : ReadPlacement(connection, actual.sql_name).distribution_key) {
    const auto found = std::ranges::find_if(standing.columns, [&](const LayoutColumn& column) {
      return actual.Find(column) != nullptr && actual.Find(column)->number == number;
    });
    if (found == standing.columns.end() || !HasSourceColumn(table, found->source.name)) return {};
    names.push_back(found->source.name);
  }
  return names;
}

// `table` less the Greenplum settings whose columns the source has renamed or dropped since `standing` was made.
Layout WithoutOutdatedSettings(Connection& connection, Layout table, const Layout& standing) {
  const auto is_gone = [&](const std::string& column, std::string_view setting, std::string_view outcome) {
    if (HasSourceColumn(table, column)) return false;
    log::Warning("tables.{}.greenplum.{} names {}, a column that the table no longer has; {}. Correct the setting",
                 table.source.ToString(), setting, column, outcome);
    return true;
  };
  GreenplumOptions& options = table.greenplum;
  if (std::ranges::any_of(options.distributed_by, [&](const std::string& column) {
        return is_gone(column, "distributed_by", "it stays distributed as it is, or else by its key");
      })) {
    options.distributed_by = InheritedDistribution(connection, standing, table);
  }
  if (options.partitions && is_gone(options.partitions->column, "partitions.column", "no new partitions are made")) {
    options.partitions.reset();
  }
  return table;
}

// Whether Greenplum refused a CREATE TABLE for what follows its columns.
bool IsOfPlacement(const ServerError& error) {
  const std::string& state = error.sql_state();
  const std::string_view message = error.what();
  const auto mentions = [&](std::string_view part) { return message.find(part) != std::string_view::npos; };
  if (mentions("length for type") || mentions("NUMERIC ")) return false;  // A type override's modifier.
  return state.starts_with("22") || state == "42P16" || state == "42P17" || mentions("operator") ||
         mentions("compress") || mentions("partition");
}

class PostgresTableEditor final : public TableEditor {
 public:
  PostgresTableEditor(Session& session, OnDrop on_drop) : session_(session), on_drop_(on_drop) {}

  Occupancy Examine(const Layout& table) override {
    Connection& connection = session_.Settled();
    const Result kind = connection.Run(
        "SELECT relkind::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1 AND "
        "relname = $2",
        {FittedName(table.schema), FittedName(table.name)});
    if (kind.rows() == 0) return Occupancy::kAbsent;
    if (kind.Bytes(0, 0) != "r" && kind.Bytes(0, 0) != "p") {
      throw Error(ErrorCode::kTargetConflict, fmt::format("{} exists in the target and is not a table", SqlName(table)),
                  fmt::format("rename it, or set tables.{}.target_name", table.source.ToString()));
    }
    const Result rows = connection.Run(fmt::format("SELECT FROM {} LIMIT 1", SqlName(table)));
    return rows.rows() == 0 ? Occupancy::kEmpty : Occupancy::kHasRows;
  }

  TableFacts FactsOf(const Layout& table) override {
    Connection& connection = session_.Settled();
    const ActualTable actual = ReadActualTable(connection, table);
    TableFacts facts{actual.sql_name};
    for (const ActualColumn& column : actual.columns) facts.columns.push_back(column.name);
    facts.has_key =
        connection.Run("SELECT FROM pg_index WHERE indrelid = $1::oid AND indisunique", {actual.oid}).rows() > 0;
    // Greenplum cannot enforce the key of every table, so rows are matched by the layout's.
    if (on_greenplum() && !table.key.empty()) facts.has_key = true;
    return facts;
  }

  void Create(const Layout& table, const StandingTable* like) override {
    Edit(table, [&](Connection& connection) {
      CreateTable(connection, table, like, like == nullptr ? nullptr : &like->layout);
    });
  }

  void Adopt(const Layout& table) override {
    session_.InTransaction().Run("INSERT INTO binlogsync.owned_tables VALUES ($1::regclass)", {SqlName(table)});
  }

  void Disown(const Layout& table) override {
    session_.InTransaction().Run("DELETE FROM binlogsync.owned_tables WHERE relation = $1::regclass", {SqlName(table)});
  }

  bool IsForeign(const Layout& table) override {
    Connection& connection = session_.Settled();
    const std::optional<std::int64_t> oid = FindOid(connection, table);
    return oid && connection.Run("SELECT FROM binlogsync.owned_tables WHERE relation = $1::oid", {*oid}).rows() == 0;
  }

  void BuildIndexes(const Layout& table) override {
    Edit(table, [&](Connection& connection) {
      DropUnwantedIndexes(connection, table);
      CreateMissingIndexes(connection, table);
    });
  }

  void CheckAdoptable(const Layout& layout) override {
    Edit(layout, [&](Connection& connection) {
      const BoundTable table = Bind(connection, layout);
      if (!on_greenplum()) RefuseForeignKeys(connection, table);  // Greenplum does not enforce them.
      for (const BoundColumn& column : table.columns) {
        if (!column.needs_cast()) continue;
        try {
          connection.Execute(fmt::format("SELECT NULL::{}::{}", column.wire.type, column.actual.type));
        } catch (const ServerError& error) {
          if (IsTransient(error.code())) throw;
          throw Error(ErrorCode::kTargetConflict,
                      fmt::format("column {} of the target table {} is {}, which cannot take {}", column.sql_name,
                                  table.sql_name, column.actual.type, column.wire.type),
                      "change the column's type, or drop the table so that binlogsync creates it");
        }
      }
    });
  }

  void Alter(const Layout& before, const Layout& after, std::span<const ColumnChange> changes) override {
    Edit(after, [&](Connection& connection) {
      DropRowHashIndex(connection, before);
      ChangeColumns(connection, before, after, changes, on_drop_, Rows::kPresent);
      CreateMissingIndexes(connection, after);
    });
  }

  void Reset(const Layout& before, const Layout& after) override {
    Truncate(before);
    Edit(after, [&](Connection& connection) {
      // A table that another job made may have indexes of ours, which no layout here would bring back.
      const bool has_indexes = !before.key.empty() || !before.indexes.empty() || !before.lookups.empty();
      if (has_indexes) DropOwnIndexes(connection, before);
      ChangeColumns(connection, before, after, MatchColumnsByName(before, after), on_drop_, Rows::kNone);
    });
  }

  void Truncate(const Layout& table) override {
    Edit(table, [&](Connection& connection) { connection.Execute("TRUNCATE " + SqlName(table)); });
  }

  void Drop(const Layout& table) override {
    Edit(table, [&](Connection& connection) {
      const std::optional<std::int64_t> oid = FindOid(connection, table);
      if (!oid) return;
      connection.Execute("DROP TABLE " + SqlName(table));
      // On Greenplum a DELETE would hold up every other pipeline, and the number of a dropped table does no harm.
      if (!on_greenplum()) connection.Run("DELETE FROM binlogsync.owned_tables WHERE relation = $1::oid", {*oid});
    });
  }

  void Move(const Layout& from, const Layout& to) override {
    Edit(to, [&](Connection& connection) {
      Layout at = from;
      const auto rename = [&](const std::string& name) {
        connection.Execute(fmt::format("ALTER TABLE {} RENAME TO {}", SqlName(at), QuoteName(FittedName(name))));
        at.name = name;
      };
      if (from.schema != to.schema) {
        rename("moving_" + RandomName());
        EnsureSchema(connection, FittedName(to.schema));
        connection.Execute(fmt::format("ALTER TABLE {} SET SCHEMA {}", SqlName(at), QuoteName(FittedName(to.schema))));
        at.schema = to.schema;
        if (on_greenplum()) MovePartitions(connection, SqlName(at), QuoteName(FittedName(to.schema)));
      }
      if (at.name != to.name) rename(to.name);
    });
  }

  void SetAside(const StandingTable& table, const Layout& aside) override {
    Edit(aside, [&](Connection& connection) {
      if (IsPinned(connection, table)) {
        Create(aside, &table);
        connection.Execute(InsertFromSql(Bind(connection, aside), Bind(connection, table.layout), {}));
        FinishFilling(connection, aside);
        CopyGrants(connection, table.layout, aside);
      } else {
        Move(table.layout, aside);
        CreateTable(connection, table.layout, nullptr, &aside);
        CopyGrants(connection, aside, table.layout);
      }
    });
  }

  void Replace(const StandingTable& table, const Layout& incoming) override {
    const Layout replaced = incoming.At(table.layout);
    Edit(replaced, [&](Connection& connection) {
      if (Examine(table.layout) != Occupancy::kAbsent) {
        // The settings for storage belong to the name, and the incoming table may have been made under another.
        const bool is_stored_otherwise = on_greenplum() && incoming.greenplum != table.layout.greenplum;
        if (is_stored_otherwise || IsPinned(connection, table))
          return Refill(connection, table.layout, replaced, incoming);
        CopyGrants(connection, table.layout, incoming);
        Drop(table.layout);
      }
      Move(incoming, replaced);
    });
  }

  void DefineCollation(const std::string& name, const CollationFold& fold) override {
    CreateFoldFunction(session_.InTransaction(), name, fold);
  }

 private:
  [[nodiscard]] bool on_greenplum() const { return session_.dialect().is_greenplum; }

  template <class Work>
  void Edit(const Layout& table, Work work) {
    Connection& connection = session_.InTransaction();
    try {
      work(connection);
    } catch (const ServerError& error) {
      throw Explained(error, table.source.ToString());
    }
  }

  // Types come from `like`. With no `predecessor`, a setting that names an absent column is the user's mistake.
  void CreateTable(Connection& connection, const Layout& table, const StandingTable* like, const Layout* predecessor) {
    const ActualTable model = like == nullptr ? ActualTable() : ReadActualTable(connection, like->layout);
    const std::vector<ColumnChange> matches = MatchColumnsByName(like == nullptr ? Layout() : like->layout, table);
    const std::string columns = Listed(table.columns, [&](const LayoutColumn& column) {
      const std::optional<std::uint32_t> place = matches[&column - table.columns.data()].place_before;
      const ActualColumn* actual = place ? model.Find(like->layout.columns[*place]) : nullptr;
      const bool inherits = actual != nullptr && KeepsActualType(like->layout.columns[*place], column, *actual);
      return ColumnDefinition(column, table, inherits ? actual->type : DeclaredType(column));
    });
    // An update that finds room on its own page touches no index.
    std::string clauses = table.key.empty() ? "" : "WITH (fillfactor = 90)";
    if (on_greenplum()) {
      clauses =
          PlacementClauses(predecessor == nullptr ? table : WithoutOutdatedSettings(connection, table, *predecessor));
    }
    EnsureSchema(connection, FittedName(table.schema));
    try {
      connection.Execute(fmt::format("CREATE TABLE {} ({}) {}", SqlName(table), columns, clauses));
    } catch (const ServerError& error) {
      const bool has_settings = on_greenplum() && table.greenplum != GreenplumOptions();
      if (!has_settings || IsTransient(error.code()) || !IsOfPlacement(error)) throw;
      throw Error(ErrorCode::kConfig, fmt::format("{}: {}", table.source.ToString(), error.what()),
                  fmt::format("correct tables.{}.greenplum, or target.greenplum", table.source.ToString()));
    }
    Adopt(table);
  }

  // The slow way to replace a table, which keeps its identity and the values of the user's own columns.
  void Refill(Connection& connection, const Layout& before, Layout after, const Layout& incoming) {
    std::vector<std::string> extras;
    connection.Execute(session_.dialect().plan_freely);
    if (!before.key.empty() && !after.key.empty()) extras = SaveExtraColumns(connection, before, after);
    after.greenplum = before.greenplum;
    Reset(before, after);
    const BoundTable into = Bind(connection, after);
    const BoundTable from = Bind(connection, incoming);
    if (extras.empty()) {
      connection.Execute(InsertFromSql(into, from, {}));
    } else {
      const std::string same_key = "e.binlogsync_key = " + KeyAsText(from, "n.");
      connection.Execute(fmt::format("{} JOIN pg_temp.extras e ON {}", InsertFromSql(into, from, extras), same_key));
      connection.Execute(
          fmt::format("{} WHERE NOT EXISTS (SELECT FROM pg_temp.extras e WHERE {}); DROP TABLE pg_temp.extras",
                      InsertFromSql(into, from, {}), same_key));
    }
    connection.Execute(session_.dialect().plan_by_probing);
    FinishFilling(connection, after);
    Drop(incoming);
  }

  // Returns the columns that will have no source column, having put their values in a temporary table.
  std::vector<std::string> SaveExtraColumns(Connection& connection, const Layout& before, const Layout& after) const {
    const ActualTable actual = ReadActualTable(connection, before);
    std::vector<std::string> extras;
    std::string key;
    for (const ActualColumn& column : actual.columns) {
      const auto is_it = [&](const LayoutColumn& mapped) { return actual.Find(mapped) == &column; };
      const bool is_dropped = on_drop_ == OnDrop::kDrop && std::ranges::any_of(before.columns, is_it);
      if (!is_dropped && std::ranges::none_of(after.columns, is_it)) extras.push_back(QuoteName(column.name));
    }
    for (const std::uint32_t place : before.key) {
      const ActualColumn* column = actual.Find(before.columns[place]);
      if (column == nullptr) return {};
      key += (key.empty() ? "" : ", ") + WithAllDigits(QuoteName(column->name), *column, on_greenplum());
    }
    if (!extras.empty()) {
      connection.Execute(fmt::format(
          "CREATE TEMP TABLE extras AS SELECT ROW({})::text AS binlogsync_key, {} FROM {} {}; "
          "ANALYZE pg_temp.extras",
          key, Listed(extras, std::identity()), actual.sql_name, on_greenplum() ? DistributionClause({}) : ""));
    }
    return extras;
  }

  Session& session_;
  OnDrop on_drop_;
};

}  // namespace

std::unique_ptr<TableEditor> MakeTableEditor(Session& session, OnDrop on_drop) {
  return std::make_unique<PostgresTableEditor>(session, on_drop);
}

}  // namespace binlogsync::postgres
