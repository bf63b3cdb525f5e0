#include "common/config/target_url.h"

#include <fmt/core.h>

#include <array>

#include "common/config/odbc_string.h"
#include "common/config/urls.h"
#include "common/model/error.h"

namespace binlogsync {
namespace {

std::string UsePostgres(PostgresParameters parameters, Config::Target& target) {
  target.connection = ConnectionString(parameters);
  parameters.try_emplace("port", "5432");
  parameters.try_emplace("dbname", parameters["user"]);
  return fmt::format("{}\n{}\n{}\n{}\n{}", parameters["service"], parameters["host"], parameters["hostaddr"],
                     parameters["port"], parameters["dbname"]);
}

std::string ReadPostgresTarget(const TargetUrl& url, Config::Target& target) {
  PostgresParameters parameters = ParsePostgresUrl(url.text);
  const auto own = parameters.find("password");
  const std::string password = url.password(own == parameters.end() ? "" : own->second);
  if (!password.empty()) parameters["password"] = password;
  return UsePostgres(std::move(parameters), target);
}

std::string ReadMysqlTarget(const TargetUrl& url, Config::Target& target) {
  const SourceUrl parsed = ParseSourceUrl(url.text);
  if (!parsed.address.more_hosts.empty()) {
    throw Error(ErrorCode::kConfig, "the URL lists several hosts", "name the one server that takes the writes");
  }
  target.address = parsed.address;
  target.address.password = url.password(parsed.address.password);
  target.database = parsed.database;
  if (target.schema.empty()) target.schema = parsed.database;
  return fmt::format("mysql\n{}\n{}\n{}\n{}", target.address.host, target.address.port, target.address.socket,
                     target.database);
}

std::string ReadOdbcTarget(const TargetUrl& url, Config::Target& target) {
  OdbcString parsed(std::string_view(url.text).substr(kOdbcScheme.size()));
  parsed.SetPassword(url.password(parsed.password()));
  target.connection = parsed.ToString();
  return parsed.Identity();
}

std::string ReadFileTarget(const TargetUrl& url, Config::Target& target) {
  // With no slash at its end.
  target.files.directory =
      (std::filesystem::absolute(url.folder / ParseFileUrl(url.text)) / "").lexically_normal().parent_path();
  return "file\n" + target.files.directory.string();
}

std::string ReadStandardOutput(const TargetUrl& url, Config::Target& /*target*/) {
  if (url.text == "stdout:" || url.text == "stdout") return "stdout";
  throw Error(ErrorCode::kConfig, "nothing may follow stdout:", "set the format under target.files");
}

struct Scheme {
  std::string_view start;
  TargetKind kind;
  std::string (*read)(const TargetUrl&, Config::Target&);
};

constexpr std::array kSchemes{
    Scheme{"postgresql://", TargetKind::kPostgres, ReadPostgresTarget},
    Scheme{"postgres://", TargetKind::kPostgres, ReadPostgresTarget},
    Scheme{"mysql://", TargetKind::kMysql, ReadMysqlTarget},
    Scheme{"mariadb://", TargetKind::kMysql, ReadMysqlTarget},
    Scheme{kOdbcScheme, TargetKind::kOdbc, ReadOdbcTarget},
    Scheme{"file:", TargetKind::kFiles, ReadFileTarget},
    Scheme{"stdout", TargetKind::kFiles, ReadStandardOutput},
};

}  // namespace

std::string ReadTargetUrl(const TargetUrl& url, Config::Target& target) {
  std::string known;
  for (const Scheme& scheme : kSchemes) {
    if (url.text.starts_with(scheme.start)) {
      target.kind = scheme.kind;
      return scheme.read(url, target);
    }
    known += fmt::format("{}{}", known.empty() ? "" : ", ", scheme.start);
  }
  throw Error(ErrorCode::kConfig, "the URL names no known kind of target", "start it with one of " + known);
}

std::string AssumeDefaultTarget(Config::Target& target) { return UsePostgres({}, target); }

void RequirePostgresTarget(const Config::Target& target, std::string_view feature) {
  if (target.kind == TargetKind::kPostgres) return;
  throw Error(ErrorCode::kConfig, fmt::format("{} needs a PostgreSQL or Greenplum target", feature),
              "do without it, or start target.url with postgresql://");
}

void CheckSettingsFitTarget(const Config& config) {
  if (!config.target.dialect.empty() && config.target.kind != TargetKind::kOdbc) {
    throw Error(ErrorCode::kConfig, "target.dialect needs an ODBC target", "remove it, or start target.url with odbc:");
  }
  if (config.target.kind == TargetKind::kFiles && config.target.reject_limit > 0) {
    throw Error(ErrorCode::kConfig, "target.reject_limit does not apply to files",
                "remove it; target.files.unencodable says what becomes of a character that the encoding lacks");
  }
  if (config.snapshot.gpfdist) RequirePostgresTarget(config.target, "snapshot.gpfdist");
  if (config.target.greenplum != GreenplumOptions()) RequirePostgresTarget(config.target, "target.greenplum");
  for (const auto& [name, table] : config.tables) {
    if (table.greenplum != GreenplumOptions()) RequirePostgresTarget(config.target, "tables." + name + ".greenplum");
  }
}

}  // namespace binlogsync
