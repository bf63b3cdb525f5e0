// What scripts/demo shows: a shop replicated through the real daemons while it takes orders.

#include <fmt/core.h>

#include <cstdio>

#include "tests/support/oracle.h"
#include "tests/support/pipeline.h"

namespace binlogsync::test {
namespace {

constexpr int kRounds = 6;
constexpr int kOrdersPerRound = 200;

constexpr const char* kShop = R"sql(
  CREATE DATABASE shop; USE shop;
  CREATE TABLE customers (id INT UNSIGNED PRIMARY KEY, name VARCHAR(40) NOT NULL, spent DECIMAL(12,2) NOT NULL);
  CREATE TABLE orders (id BIGINT AUTO_INCREMENT PRIMARY KEY, customer INT UNSIGNED NOT NULL, total DECIMAL(8,2) NOT NULL,
                       state ENUM('new', 'shipped') NOT NULL DEFAULT 'new', placed DATETIME(3) NOT NULL DEFAULT NOW(3));
  INSERT INTO customers SELECT seq, CONCAT(ELT(seq % 3 + 1, 'Ada ', 'Zoë ', '李雷 '), seq), 0 FROM seq_1_to_50000;
)sql";

constexpr const char* kTotals = "SELECT CONCAT(count(*), ' orders worth ', sum(total)) FROM shop.orders";

void Say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

std::string Orders(int round) {
  std::string script;
  for (int order = round * kOrdersPerRound; order < (round + 1) * kOrdersPerRound; ++order) {
    script += fmt::format(
        "BEGIN; INSERT INTO orders (customer, total) VALUES ({0}, {1}.95);"
        "UPDATE customers SET spent = spent + {1}.95 WHERE id = {0}; COMMIT;\n",
        order * 37 % 50000 + 1, order % 90);
  }
  return script + "UPDATE orders SET state = 'shipped' WHERE id % 2 = 0; DELETE FROM orders WHERE id % 50 = 7";
}

bool ShowReplication() {
  Say("Starting a throwaway MariaDB and PostgreSQL on loopback.");
  MySqlServer source(Flavour::kMariaDb);
  PostgresServer postgres;
  const std::string target = postgres.CreateDatabase();
  source.Run(kShop);

  Say("Starting binlog_miner and binlog_loader. They copy 50,000 customers, then follow the binlog.\n");
  Pipeline pipeline({source.Url("shop"), postgres.Url(target)});
  pipeline.Start();
  for (int round = 0; round < kRounds; ++round) {
    if (round == 2) {
      Say("  kill -9 binlog_loader, and start it again");
      pipeline.Kill(Daemon::kLoader);
      pipeline.Start(Daemon::kLoader);
    }
    if (round == 4) {
      const std::string change = "ALTER TABLE orders ADD currency CHAR(3) NOT NULL DEFAULT 'EUR'";
      Say("  " + change);
      source.Run(change, "shop");
    }
    source.Run(Orders(round), "shop");
    pipeline.Wait();
    Say(fmt::format("  MariaDB: {:<30} PostgreSQL: {}", source.Run(kTotals), postgres.Run(kTotals, target)));
  }
  pipeline.Stop();

  Say("\nThe daemons' log:\n" + pipeline.Log());
  Say("The latest orders in PostgreSQL:");
  Say(
      postgres.Run("\\pset format aligned\n\\pset tuples_only off\n\\pset footer off\n"
                   "SELECT o.*, c.name FROM shop.orders o JOIN shop.customers c ON c.id = customer "
                   "ORDER BY o.id DESC LIMIT 3",
                   target));
  const std::string difference = Difference(source, "shop", postgres, target);
  Say(difference.empty() ? "Every value in PostgreSQL equals the source." : "The two differ: " + difference);
  return difference.empty();
}

}  // namespace
}  // namespace binlogsync::test

int main() {
  try {
    return binlogsync::test::ShowReplication() ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "demo: {}\n", error.what());
    return 1;
  }
}
