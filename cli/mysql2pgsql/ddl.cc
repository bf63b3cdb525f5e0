#include "cli/mysql2pgsql/ddl.h"

#include <ostream>
#include <set>

#include "common/service/log.h"
#include "target/postgres/columns.h"
#include "target/postgres/dialect.h"
#include "target/postgres/sql_list.h"

namespace binlogsync::migration {
namespace {

constexpr std::string_view kColumnStorage =
    "APPENDONLY=true, ORIENTATION=column, COMPRESSTYPE=zlib, COMPRESSLEVEL=1, BLOCKSIZE=1048576, OIDS=false";
constexpr std::string_view kPartitionRemark =
    "-- To partition a table, add before its semicolon: PARTITION BY RANGE (day) (START (date '2020-01-01') INCLUSIVE "
    "END (date '2030-01-01') EXCLUSIVE EVERY (INTERVAL '1 month'), DEFAULT PARTITION other)\n";

bool IsForGreenplum(const Config& config) try {
  postgres::Connection target(config.target.connection, postgres::Role::kTarget);
  return postgres::DialectOf(target).is_greenplum;
} catch (const Error& error) {
  log::Warning("{}; taking it for Greenplum", error.what());
  return true;
}

std::string Distribution(const Layout& layout, const DdlStyle& style) {
  const std::vector<std::uint32_t> places = style.by_first_column ? std::vector<std::uint32_t>{0} : layout.key;
  if (places.empty()) return "RANDOMLY";
  return fmt::format("BY ({})", postgres::Listed(places, [&](std::uint32_t place) {
                       return postgres::QuoteName(postgres::FittedColumnName(layout.columns[place].name));
                     }));
}

std::string CreateTable(const Layout& layout, bool is_for_greenplum, const DdlStyle& style) {
  const std::string columns = postgres::Listed(layout.columns, [&](const LayoutColumn& column) {
    return postgres::ColumnDefinition(column, layout, postgres::DeclaredType(column));
  });
  if (!is_for_greenplum)
    return fmt::format("CREATE TABLE IF NOT EXISTS {} ({});\n", postgres::SqlName(layout), columns);
  return fmt::format("CREATE TABLE {} ({}) WITH ({}) DISTRIBUTED {};\n", postgres::SqlName(layout), columns,
                     kColumnStorage, Distribution(layout, style));
}

}  // namespace

bool PrintDdl(const Config& config, std::span<const Task> tasks, const DdlStyle& style, std::ostream& out) {
  const bool is_for_greenplum = IsForGreenplum(config);
  if (is_for_greenplum && !style.omits_partitions) out << kPartitionRemark;
  mysql::Connection source(config.source.address);
  std::set<std::string> schemas{"public"};
  std::set<std::string> tables;
  bool is_whole = true;
  for (const Task& task : tasks) {
    try {
      const Layout layout = ShapeOf(config, source, task).layout;
      if (schemas.insert(layout.schema).second) {
        out << "CREATE SCHEMA IF NOT EXISTS " << postgres::QuoteName(postgres::FittedName(layout.schema)) << ";\n";
      }
      if (tables.insert(postgres::SqlName(layout)).second) out << CreateTable(layout, is_for_greenplum, style);
    } catch (const Error& error) {
      log::Failure("{}", error.Within(task.Name()).Describe());
      is_whole = false;
    }
  }
  out << "-- Number of tables: " << tables.size() << "\n";
  return is_whole;
}

}  // namespace binlogsync::migration
