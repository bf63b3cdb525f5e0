#include "common/config/load.h"

#include <fmt/core.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <limits>

#include "common/config/file_settings.h"
#include "common/config/greenplum_settings.h"
#include "common/config/my_cfg.h"
#include "common/config/setting.h"
#include "common/config/system_files.h"
#include "common/config/table_settings.h"
#include "common/config/target_url.h"
#include "common/config/text_file.h"
#include "common/config/urls.h"
#include "common/model/error.h"

namespace binlogsync {
namespace {

constexpr unsigned kMostWorkers = 64;

// Gives the errors of `parse` the place of `setting`.
template <class Parse>
auto At(const Setting& setting, const Parse& parse) {
  try {
    return parse();
  } catch (const Error& error) {
    setting.Refuse(error.what(), error.remedy());
  }
}

// The two keys that say how to reach a server.
class Login {
 public:
  // Reads them, and the section's other keys with `readers`.
  Login(const Setting& section, Setting::KeyReaders readers) {
    readers.insert(readers.begin(), {{"url", [this](const Setting& value) { url_ = value; }},
                                     {"password_file", [this](const Setting& value) { password_file_ = value; }}});
    section.Read(readers);
    if (password_file_ && !url_) password_file_->Refuse("needs a url beside it");
  }

  [[nodiscard]] std::optional<SourceUrl> Source() const {
    if (!url_) return std::nullopt;
    const std::string url = url_->Url();
    SourceUrl source = At(*url_, [&] { return ParseSourceUrl(url); });
    if (password_file_) source.address.password = ReadPassword(*password_file_, source.address.password);
    return source;
  }

  [[nodiscard]] std::optional<PostgresParameters> Postgres() const {
    if (!url_) return std::nullopt;
    const std::string url = url_->Url();
    PostgresParameters parameters = At(*url_, [&] { return ParsePostgresUrl(url); });
    if (password_file_) parameters["password"] = ReadPassword(*password_file_, parameters["password"]);
    return parameters;
  }

  // See ReadTargetUrl.
  std::optional<std::string> Target(const std::filesystem::path& file, Config::Target& target) const {
    if (!url_) return std::nullopt;
    TargetUrl url{url_->Url(), file.parent_path()};
    std::optional<std::string> from_file;
    if (password_file_) from_file = ReadPassword(*password_file_, "");
    std::string own_password;
    url.password = [&](const std::string& own) { return from_file.value_or(own_password = own); };
    std::string identity = At(*url_, [&] { return ReadTargetUrl(url, target); });
    if (password_file_ && !own_password.empty()) ReadPassword(*password_file_, own_password);
    return identity;
  }

 private:
  static std::string ReadPassword(const Setting& setting, const std::string& password_in_url) {
    if (!password_in_url.empty()) setting.Refuse("the URL has a password too", "keep one of the two");
    const std::filesystem::path path = setting.Path();
    std::string password = At(setting, [&] { return ReadSmallFile(path); });
    constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
    if (password.starts_with(kByteOrderMark)) password.erase(0, kByteOrderMark.size());
    password.erase(password.find_last_not_of(" \t\r\n") + 1);
    if (password.empty() || password.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
      setting.Refuse(path.string() + " is not one line of UTF-8 text", "put the password alone in it");
    }
    return password;
  }

  std::optional<Setting> url_;
  std::optional<Setting> password_file_;
};

Config::Source::Start ReadStart(const Setting& value) {
  constexpr std::uint64_t kFirstEventOffset = 4;
  const std::string text = value.Text();
  if (!HasForm(text, fmt::format("{}(:[0-9]{{1,19}})?", kBinlogFileForm))) {
    value.Refuse("expected a binlog file and an offset, such as mysql-bin.000001:4");
  }
  const std::size_t colon = text.find(':');
  const std::uint64_t offset = colon == std::string::npos ? 0 : std::stoull(text.substr(colon + 1));
  return {text.substr(0, colon), std::max(offset, kFirstEventOffset)};
}

std::optional<SourceUrl> ReadSource(const Setting& section, Config::Source& source) {
  constexpr std::uint32_t kMostServerId = std::numeric_limits<std::uint32_t>::max();
  const Setting::KeyReaders readers{
      {"server_id", [&](const Setting& value) { source.server_id = value.Number(1, kMostServerId); }},
      {"databases", [&](const Setting& value) { source.selection.databases = value.List(); }},
      {"include", [&](const Setting& value) { source.selection.include = value.List(); }},
      {"exclude", [&](const Setting& value) { source.selection.exclude = value.List(); }},
      {"start_at", [&](const Setting& value) { source.start_at = ReadStart(value); }},
  };
  return Login(section, readers).Source();
}

void ReadStaging(const Setting& section, Config::Staging& staging) {
  const Login login(section,
                    {{"max_size", [&](const Setting& value) { staging.max_bytes = value.Bytes("1MB", "1024TB"); }}});
  if (const auto parameters = login.Postgres()) staging.connection = ConnectionString(*parameters);
}

std::optional<std::string> ReadTarget(const Setting& section, const std::filesystem::path& file,
                                      Config::Target& target) {
  std::optional<Setting> files;
  const Setting::KeyReaders readers{
      {"dialect",
       [&](const Setting& value) {
         const std::vector<std::string_view> names{"dm8", "yashandb", "standard", "postgresql", "mariadb"};
         target.dialect = names[value.Choice(names)];
       }},
      {"schema", [&](const Setting& value) { target.schema = ReadTargetSchema(value); }},
      {"lowercase", [&](const Setting& value) { target.lowercase = value.Flag(); }},
      {"indexes", [&](const Setting& value) { target.indexes = value.Flag(); }},
      {"zero_dates",
       [&](const Setting& value) {
         target.zero_dates_as_null = value.Choice({"-infinity", "null"}) == 1;
       }},
      {"existing", [&](const Setting& value) { target.existing = ReadExisting(value); }},
      {"on_drop",
       [&](const Setting& value) {
         target.on_drop = static_cast<OnDrop>(value.Choice({"drop", "keep"}));
       }},
      {"types", [&](const Setting& value) { target.types = ReadTypes(value); }},
      {"reject_limit", [&](const Setting& value) { target.reject_limit = value.Number(0, 100'000); }},
      {"batch_size", [&](const Setting& value) { target.batch_bytes = value.Bytes("1KB", "512MB"); }},
      {"batch_interval", [&](const Setting& value) { target.batch_interval = value.Duration(); }},
      {"greenplum", [&](const Setting& value) { target.greenplum = ReadGreenplumDefaults(value); }},
      {"files", [&](const Setting& value) { ReadFileSettings(files.emplace(value), target.files); }},
  };
  std::optional<std::string> identity = Login(section, readers).Target(file, target);
  if (files && target.kind != TargetKind::kFiles) files->Refuse("needs a target.url that starts with file: or stdout:");
  return identity;
}

Endpoint ReadEndpoint(const Setting& value, std::uint16_t default_port) {
  const std::string text = value.Text();
  return At(value, [&] { return Endpoint::Parse(text, default_port); });
}

void ReadSnapshot(const Setting& section, Config::Snapshot& snapshot) {
  section.Read({
      {"workers", [&](const Setting& value) { snapshot.workers = value.Number(1, kMostWorkers); }},
      {"gpfdist", [&](const Setting& value) { snapshot.gpfdist = ReadEndpoint(value, 0); }},
  });
}

std::vector<Network> ReadNetworks(const Setting& value) {
  std::vector<Network> networks;
  for (const std::string& text : value.List()) networks.push_back(At(value, [&] { return Network::Parse(text); }));
  return networks;
}

void ReadServe(const Setting& section, Config::Serve& serve) {
  section.Read({
      {"listen", [&](const Setting& value) { serve.listen = ReadEndpoint(value, serve.listen.port); }},
      {"allow", [&](const Setting& value) { serve.allow = ReadNetworks(value); }},
      {"encoding", [&](const Setting& value) { serve.encoding = value.Text(); }},
      {"timeout_seconds", [&](const Setting& value) { serve.timeout_seconds = value.Number(1, 86400); }},
  });
}

void ReadMetrics(const Setting& section, Config::Metrics& metrics) {
  const auto read = [](const Setting& value, std::optional<Endpoint>& listen) {
    listen = value.Text() == "off" ? std::nullopt : std::optional(ReadEndpoint(value, listen->port));
  };
  section.Read({
      {"miner", [&](const Setting& value) { read(value, metrics.miner); }},
      {"loader", [&](const Setting& value) { read(value, metrics.loader); }},
  });
}

void ReadTimeouts(const Setting& section, Config::Timeouts& timeouts) {
  const auto read = [](const Setting& value) {
    if (value.Duration() < std::chrono::milliseconds(500)) value.RefuseValue("a time of at least 500ms");
    return value.Duration();
  };
  section.Read({
      {"silence", [&](const Setting& value) { timeouts.silence = read(value); }},
      {"takeover", [&](const Setting& value) { timeouts.takeover = read(value); }},
  });
}

void ReadMysql2pgsql(const Setting& section, Config::Mysql2pgsql& tool) {
  section.Read({{"ignored_errors", [&](const Setting& value) { tool.ignored_errors = value.Number(0, INT64_MAX); }}});
}

std::string ReadPipelineName(const Setting& value) {
  if (!HasForm(value.Text(), "[a-z0-9][a-z0-9_-]{0,31}")) value.RefuseValue("up to 32 letters, digits, _ and -");
  return value.Text();
}

log::Level ReadLogLevel(const Setting& value) {
  return static_cast<log::Level>(value.Choice({"debug", "info", "warning", "error"}));
}

// Passwords and settings stay out of the name, so that changing them keeps what is staged.
std::filesystem::path DefaultStateDirectory(const std::string& name, const SourceUrl& source,
                                            const std::string& target) {
  // Each listed host gives a name, so that a host may join the list at any place.
  std::filesystem::path first;
  for (const mysql::Address& address : source.address.EachHost()) {
    const std::string ends =
        fmt::format("{}\n{}\n{}\n{}\n{}", address.host, address.port, address.socket, source.database, target);
    std::filesystem::path path =
        StateHome() / "binlogsync" / fmt::format("{}-{:016x}", name, XXH3_64bits(ends.data(), ends.size()));
    if (std::error_code ignored; std::filesystem::exists(path, ignored)) return path;
    if (first.empty()) first = path;
  }
  return first;
}

void SetServers(Config& config, const SourceUrl& source, const std::string& target, bool needs_database = true) {
  config.source.address = source.address;
  std::vector<std::string>& databases = config.source.selection.databases;
  if (!source.database.empty() && std::ranges::find(databases, source.database) == databases.end()) {
    databases.insert(databases.begin(), source.database);
  }
  if (databases.empty() && needs_database) {
    throw Error(ErrorCode::kConfig, "no source database is chosen",
                "end the source URL with /DATABASE, or list databases under source.databases");
  }
  CheckSettingsFitTarget(config);
  if (config.state_directory.empty()) config.state_directory = DefaultStateDirectory(config.name, source, target);
}

}  // namespace

std::filesystem::path StateHome() {
  if (geteuid() != 0) {
    const char* state = std::getenv("XDG_STATE_HOME");
    if (state != nullptr && *state == '/') return state;
    const char* home = std::getenv("HOME");
    if (home != nullptr && *home == '/') return std::filesystem::path(home) / ".local/state";
  }
  return "/var/lib";
}

Config LoadConfig(const std::filesystem::path& file, ConfigUse use) {
  return ParseConfig(IsMyCfg(file) ? TranslateMyCfg(file, use, Passwords::kIncluded) : ReadSmallFile(file), file, use);
}

Config ParseConfig(const std::string& yaml, const std::filesystem::path& file, ConfigUse use) {
  return ReadConfig(Setting::Parse(yaml, file), file, use, {});
}

Config ReadConfig(const Setting& whole, const std::filesystem::path& file, ConfigUse use,
                  const Setting::KeyReaders& more_readers) {
  Config config;
  std::optional<SourceUrl> source;
  std::optional<Setting> target_section;
  Setting::KeyReaders readers{
      {"name", [&](const Setting& value) { config.name = ReadPipelineName(value); }},
      {"state_directory", [&](const Setting& value) { config.state_directory = value.Path(); }},
      {"log_level", [&](const Setting& value) { config.log_level = ReadLogLevel(value); }},
      {"source", [&](const Setting& value) { source = ReadSource(value, config.source); }},
      {"staging", [&](const Setting& value) { ReadStaging(value, config.staging); }},
      {"target", [&](const Setting& value) { target_section = value; }},
      {"snapshot", [&](const Setting& value) { ReadSnapshot(value, config.snapshot); }},
      {"serve", [&](const Setting& value) { ReadServe(value, config.serve); }},
      {"metrics", [&](const Setting& value) { ReadMetrics(value, config.metrics); }},
      {"timeouts", [&](const Setting& value) { ReadTimeouts(value, config.timeouts); }},
      {"mysql2pgsql", [&](const Setting& value) { ReadMysql2pgsql(value, config.mysql2pgsql); }},
      {"databases", [&](const Setting& value) { config.databases = ReadDatabases(value); }},
      {"tables", [&](const Setting& value) { config.tables = ReadTables(value); }},
  };
  readers.insert(readers.end(), more_readers.begin(), more_readers.end());
  whole.Read(readers);
  if (config.source.start_at) config.target.existing = ExistingTables::kAdopt;  // As a default.
  std::optional<std::string> target = target_section ? ReadTarget(*target_section, file, config.target) : std::nullopt;
  if (!target && use == ConfigUse::kReadSource) target = AssumeDefaultTarget(config.target);
  if (!source) whole.Refuse("source.url is missing", "add `url: mysql://user@host/database` under `source:`");
  if (!target) whole.Refuse("target.url is missing", "add `url: postgresql://user@host/database` under `target:`");
  if (config.state_directory.empty() && IsSystemConfig(file)) config.state_directory = SystemStateDirectory(file);
  // A job may name the database of each table.
  const bool is_job = std::ranges::count(whole.Entries(), "copy", &Setting::key) != 0;
  At(whole, [&] { SetServers(config, *source, *target, /*needs_database=*/!is_job); });
  return config;
}

Config ConfigFromUrls(const std::string& source_url, const std::string& target_url) {
  const auto parse = [](std::string_view flag, const auto& parse_url, const std::string& url) {
    try {
      return parse_url(url);
    } catch (const Error& error) {
      throw error.Within(flag);
    }
  };
  const SourceUrl source = parse("--source", ParseSourceUrl, source_url);
  Config config;
  const auto read_target = [&config](const std::string& url) { return ReadTargetUrl({url}, config.target); };
  SetServers(config, source,
             target_url.empty() ? AssumeDefaultTarget(config.target) : parse("--target", read_target, target_url));
  return config;
}

}  // namespace binlogsync
