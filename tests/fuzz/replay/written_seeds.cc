#include <fmt/core.h>

#include "tests/fuzz/replay/seeds.h"
#include "tests/fuzz/targets.h"
#include "tests/generate/random_ddl.h"
#include "tests/schema/tracker.h"

namespace binlogsync::fuzz {
namespace {

void AddRandomDdl(std::set<std::string>& seeds) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const bool is_mariadb = seed % 2 == 1;
    const SessionContext session{.database = "d",
                                 .client_collation = 45,
                                 .is_mariadb = is_mariadb,
                                 .server_version = is_mariadb ? 101114U : 80402U};
    test::RandomDdl random(seed, {is_mariadb, session.server_version});
    test::Tracker tracker{.collations = {{"d", "utf8mb4_general_ci"}}};
    std::string statements;
    for (int left = 4; left > 0; --left) {
      std::vector<Table> tables;
      for (const auto& [name, table] : tracker.tables) {
        if (table) tables.push_back(*table);
      }
      const std::string statement = random.Statement(tables);
      tracker.Follow({statement, session});
      statements += statement + ";\n";
    }
    seeds.insert(DdlSeed(seed / 2 % 4, static_cast<char>(is_mariadb), statements));
  }
  seeds.insert(DdlSeed(kShown, 0,
                       "CREATE TABLE `t` (\n  `a` enum('x','?') DEFAULT 'x',\n  `b` bit(2) DEFAULT b'1',\n"
                       "  PRIMARY KEY (`a`)\n) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin"));
}

void AddRequests(std::set<std::string>& seeds) {
  const auto request = [](std::string_view target, int segment, std::string_view more) {
    return fmt::format(
        "{}\nX-GP-XID: 7-8\nX-GP-CID: 1\nX-GP-SN: 0\nX-GP-SEGMENT-ID: {}\nX-GP-SEGMENT-COUNT: 2\nX-GP-PROTO: 1\n{}",
        target, segment, more);
  };
  for (const char* more :
       {"", "X-GP-CSVOPT: m0x 92q  0n0h0\nX-GP-TRANSFORM: my\tsql", "X-GP-CSVOPT: m0x79q0n2h0\nX-GP-SESSION-ID: 5",
        "X-GP-CSVOPT: m1x 34q 34n3h1\nX-GP-LINE-DELIM-STR: 0d0a\nX-GP-TRANSFORM: \"a,b\""}) {
    seeds.insert(Input::Join(0, {request("/shop/orders", 0, more), request("/shop/orders", 1, more)}));
    seeds.insert(Input::Join(0, {request("/a%20%5C/é?delimiter=|&null=%5CN&columns=a,b&encoding=gbk", 1, more)}));
  }
}

constexpr const char* kMyCfgSeed = R"([src.mysql]
host = "127.0.0.1" ; a remark
port = 3307
user = 'etl'
password = "p@ss/${w} ;\"%41"
db = “library”
binlogfile = "bin.000007"
binlogfile_offset = "0"
[local.pgsql]
connect_string = "dbname=stage port=5888 user=stager password=hush"
[desc.pgsql]
connect_string = "host=127.0.0.1 dbname=dw port=5433 user=gp password='hush 2' sslmode=disable"
target_schema = "lake"
ignore_copy_error_count_each_table = "3"
[binlogloader]
loader_table_list = list.txt
load_batch = 10
load_batch_gap = 7
)";

// The job, and the same with each other writer.
void AddDataxJobs(const std::string& job, const auto& add) {
  const std::string defines = "-Dserver=127.0.0.1:1,[::1] -Ddatabase=hr -Duser=etl -Dsecret=x -Dsince=1 -Duntil=2";
  add(ConfigKind::kDatax, {job, defines});
  const std::string database = R"("username": "etl", "password": "x", "column": ["a", "\"B\""], "preSql": ["@table"],
      "connection": [{"jdbcUrl": "jdbc:postgresql://127.0.0.1:1/dw?currentSchema=s", "table": ["s.t_[0-0]"]}])";
  const std::string file = R"json("path": "out", "fileName": "t", "writeMode": "truncate", "fileFormat": "csv",
      "encoding": "GBK", "dateFormat": "yyyy-MM-dd'T'HH", "header": ["a"], "compress": "gzip")json";
  for (const auto& [name, fields] :
       {std::pair("postgresqlwriter", database), std::pair("gpdbwriter", database), std::pair("txtfilewriter", file)}) {
    const std::string writer = fmt::format(R"("writer": {{"name": "{}", "parameter": {{{}}}}})", name, fields);
    add(ConfigKind::kDatax, {job.substr(0, job.find("\"writer\"")) + writer + "}]}}", defines});
  }
}

void AddConfigs(std::set<std::string>& seeds) {
  const auto add = [&seeds](ConfigKind kind, const std::vector<std::string>& parts) {
    seeds.insert(Input::Join(static_cast<std::uint8_t>(kind), parts));
  };
  const std::string source = "source:\n  url: mysql://cdc:p%40ss@127.0.0.1:3306/shop\n";
  const std::string target = "target:\n  url: postgresql://etl@127.0.0.1:5432/dw?sslmode=disable\n";
  for (const auto& page : std::filesystem::directory_iterator(SOURCE_DIRECTORY "/docs")) {
    const std::string text = test::ReadFile(page);
    for (const std::string_view block : Split(text, "```")) {
      if (!block.starts_with("yaml\n")) continue;
      std::string yaml(block.substr(4));
      for (const std::string& section : {source, target}) {
        const std::size_t at = yaml.find("\n" + section.substr(0, 8));
        if (at == std::string::npos) yaml += section;
        if (at != std::string::npos && !yaml.substr(at + 9).starts_with("  url:")) yaml.replace(at + 1, 8, section);
      }
      add(yaml.find("\ncopy:") == std::string::npos ? ConfigKind::kYaml : ConfigKind::kJob, {yaml});
    }
  }
  add(ConfigKind::kYaml, {test::ReadFile(SOURCE_DIRECTORY "/config/binlogsync.example.yaml")});
  add(ConfigKind::kYaml,
      {source + "  start_at: bin.000003:154\n  exclude: ['*_old']\n" + target +
       "  password_file: secret\n  batch_size: 1.5MB\n  batch_interval: 2s\n  lowercase: true\nname: a\n"
       "serve: {listen: '[::1]:8080', allow: [127.0.0.0/8, '::1/128']}\nmetrics: {miner: off, loader: 9000}\n"});
  const std::string list = "Books  # a remark\n`two words` :\nreaders : select * from members;\n";
  add(ConfigKind::kMyCfg, {kMyCfgSeed, list});
  add(ConfigKind::kTableList, {list + "recent : select id from sales where id > 100\r\n"});
  for (const char* url : {"mysql://etl@127.0.0.1:3306,[::1]/dw", "odbc:DSN=dw;UID=etl;PWD={a}}b}", "file:out"}) {
    add(ConfigKind::kYaml, {fmt::format("{}target:\n  url: '{}'\n", source, url)});
  }
  const std::string sheet = "owner,table_name\r\nshop,\"a, b\"\nshop,\xD6\xD0\n";
  for (const auto& job : std::filesystem::directory_iterator(SOURCE_DIRECTORY "/config/jobs")) {
    if (job.path().extension() == ".yaml") add(ConfigKind::kJob, {test::ReadFile(job), sheet});
    if (job.path().extension() == ".json") AddDataxJobs(test::ReadFile(job), add);
  }
  add(ConfigKind::kJob,
      {source + target + "copy:\n  table_list: list.txt\n  before: DELETE FROM t /* a */ WHERE d = '${day}';\n",
       sheet});
  add(ConfigKind::kTableSheet, {sheet});
  add(ConfigKind::kTableSheet, {list});
  add(ConfigKind::kDefines, {R"(-Da=1 -Db='x y' -Dc="z")", "d=e"});
  add(ConfigKind::kTableList, {std::string("\xFF\xFEt\0\n\0", 6)});
}

}  // namespace

std::string DdlSeed(std::uint8_t options, char version, const std::string& statements) {
  // Strict, in utf8mb4.
  return Input::Join(options, {version + std::string("\0\0\x20\0\0\x2D\x2D\x08\0+08:00", 15), statements});
}

void AddWrittenSeeds(Seeds& seeds) {
  AddRandomDdl(seeds["ddl"]);
  AddRequests(seeds["gpfdist"]);
  AddConfigs(seeds["config"]);
}

}  // namespace binlogsync::fuzz
