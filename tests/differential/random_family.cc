#include "tests/differential/random_family.h"

#include <fmt/core.h>

namespace binlogsync::test {
namespace {

// Columns that a foreign key can refer to.
struct Referable {
  std::string table;
  std::vector<std::string> names;
  std::vector<std::string> types;
};

std::string RandomKeyType(Dice& dice, ServerKind server) {
  if (dice.OneIn(2)) return "INT";
  if (dice.OneIn(3)) {
    return dice.Pick({"BIGINT UNSIGNED", "DECIMAL(6,2)", "DATE", "DATETIME(3)", "VARBINARY(4)", "BINARY(2)", "BIT(7)",
                      "ENUM('a','b','c')", "DOUBLE", "TIME"});
  }
  // Few collations, as a pipeline takes a while to learn each.
  return Join({dice.Pick({"VARCHAR(8)", "VARCHAR(8)", "CHAR(6)"}), "COLLATE",
               dice.Pick({"latin1_swedish_ci", "utf8mb4_general_ci", "utf8mb4_bin",
                          server.IsMySql8() ? "utf8mb4_0900_ai_ci" : "utf8mb4_unicode_ci"})});
}

class FamilyMember {
 public:
  FamilyMember(Dice& dice, ServerKind server, std::string name, std::vector<Referable>& referable)
      : dice_(dice), server_(server), name_(std::move(name)), referable_(referable) {}

  std::string Create() {
    const bool is_first = referable_.empty();
    if (!is_first && dice_.OneIn(4)) {
      // The key is also a foreign key, so that actions move rows and reach further levels.
      Referable key = Refer(/*allows_null=*/false);
      if (dice_.OneIn(2)) AddColumn(key, "INT");
      AddKey("PRIMARY KEY", key);
    } else if (is_first || !dice_.OneIn(4)) {
      Referable key{name_};
      for (int parts = dice_.OneIn(5) ? 2 : 1; parts > 0; --parts) {
        AddColumn(key, RandomKeyType(dice_, server_), "NOT NULL");
      }
      AddKey(dice_.OneIn(6) ? "UNIQUE" : "PRIMARY KEY", key);
    }
    if (dice_.OneIn(4)) {
      Referable key{name_};
      AddColumn(key, RandomKeyType(dice_, server_));
      AddKey(MayReferToRepeats() && dice_.OneIn(3) ? "KEY" : "UNIQUE", key);
    }
    for (int count = (is_first ? 0 : 1) + (dice_.OneIn(3) ? 1 : 0); count > 0; --count) {
      const Referable columns = Refer(/*allows_null=*/true);
      if (dice_.OneIn(5)) AddKey(MayReferToRepeats() ? "KEY" : "UNIQUE", columns);
    }
    for (std::size_t count = dice_.Below(3); count > 0; --count) {
      const std::string definition = dice_.OneIn(4) ? dice_.Pick({"JSON", "JSON", "TEXT"}) : RandomPayload();
      columns_.push_back(fmt::format("v{} {}", count, definition));
    }
    return fmt::format("CREATE TABLE {} ({}, {})", name_, Join(columns_, ", "), Join(keys_, ", "));
  }

 private:
  [[nodiscard]] bool MayReferToRepeats() const { return server_.is_mariadb || server_.version < 80400; }

  std::string RandomPayload() {
    const std::string definition = RandomDefinition(dice_, RandomType(dice_, server_), server_);
    return definition.substr(0, definition.find(" DEFAULT "));  // Often invalid, and others depend on this table.
  }

  void AddColumn(Referable& key, const std::string& type, const std::string& constraint = "") {
    key.names.push_back(fmt::format("k{}", columns_.size()));
    key.types.push_back(type);
    columns_.push_back(Join({key.names.back(), type, constraint}));
  }

  void AddKey(const std::string& kind, const Referable& key) {
    keys_.push_back(kind + " (" + Join(key.names, ", ") + ")");
    referable_.push_back(key);
  }

  Referable Refer(bool allows_null) {
    const Referable parent = dice_.Among(referable_);
    Referable columns{name_};
    for (const std::string& type : parent.types) AddColumn(columns, type);
    const std::string set_null = allows_null ? "SET NULL" : "CASCADE";
    const auto action = [&] { return dice_.Pick({"CASCADE", "CASCADE", "CASCADE", set_null, set_null, "RESTRICT"}); };
    std::string on_delete = action();
    // MySQL 5.7 leaves behind a row that a cascade should delete, if the same delete has set it to NULL.
    if (!server_.is_mariadb && !server_.IsMySql8() && on_delete != "RESTRICT") {
      if (first_on_delete_.empty()) first_on_delete_ = on_delete;
      on_delete = first_on_delete_;
    }
    keys_.push_back(Join({"FOREIGN KEY (", Join(columns.names, ", "), ") REFERENCES", parent.table, "(",
                          Join(parent.names, ", "), ") ON DELETE", on_delete, "ON UPDATE", action()}));
    return columns;
  }

  Dice& dice_;
  ServerKind server_;
  std::string name_;
  std::vector<Referable>& referable_;
  std::vector<std::string> columns_;
  std::vector<std::string> keys_;
  std::string first_on_delete_;
};

}  // namespace

std::vector<std::string> RandomFamily(Dice& dice, ServerKind server, const std::vector<std::string>& names) {
  std::vector<Referable> referable;
  std::vector<std::string> statements;
  statements.reserve(names.size());
  for (const std::string& name : names) statements.push_back(FamilyMember(dice, server, name, referable).Create());
  return statements;
}

}  // namespace binlogsync::test
