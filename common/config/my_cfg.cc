#include "common/config/my_cfg.h"

#include <fmt/core.h>
#include <yaml-cpp/emitter.h>

#include <algorithm>

#include "common/config/ini_file.h"
#include "common/config/mapping.h"
#include "common/config/setting.h"
#include "common/config/table_list.h"
#include "common/config/urls.h"
#include "common/model/error.h"

namespace binlogsync {
namespace {

constexpr const char* kMySqlSection = "src.mysql";
constexpr const char* kStagingSection = "local.pgsql";
constexpr const char* kTargetSection = "desc.pgsql";
constexpr const char* kLoaderSection = "binlogloader";

IniFile ReadMyCfg(const std::filesystem::path& file) {
  // Each column is read in its own character set, so the encoding keys have no use. Nor has serverid, which people
  // set to the source's own id.
  return {file,
          {{kMySqlSection,
            {"host", "port", "user", "password", "db", "encodingdir", "encoding", "binlogfile", "binlogfile_offset",
             "serverid"}},
           {"src.pgsql", {"connect_string"}},
           {kStagingSection, {"connect_string"}},
           {kTargetSection, {"connect_string", "target_schema", "ignore_copy_error_count_each_table"}},
           {kLoaderSection, {"loader_table_list", "load_batch", "load_batch_gap"}}}};
}

// As a YAML value that stands for exactly this text.
std::string YamlText(std::string text) {
  for (std::size_t at = 0; (at = text.find("${", at)) != std::string::npos; at += 3) text.insert(at, "$");
  YAML::Emitter emitter;
  if (!HasForm(text, "[a-z_][a-z0-9_]*")) emitter << YAML::DoubleQuoted;
  emitter << text;
  return emitter.c_str();
}

class Translation {
 public:
  Translation(const std::filesystem::path& file, Passwords passwords) : ini_(ReadMyCfg(file)), passwords_(passwords) {}

  void AddSource() {
    const IniFile::Entry& host = ini_.Require(kMySqlSection, "host");
    if (!HasForm(host.value, "[a-z0-9_.-]+|[0-9a-f.]*:[0-9a-f.]*:[0-9a-f:.]*")) {
      host.line.Refuse("expected a host name or an IP address", "give the port on a line of its own");
    }
    const Endpoint server{host.value,
                          static_cast<std::uint16_t>(Number(kMySqlSection, "port", 1, 65535).value_or(3306))};
    const IniFile::Entry* password = ini_.Find(kMySqlSection, "password");
    const std::string login =
        Login(ini_.Require(kMySqlSection, "user").value, password == nullptr ? "" : password->value, "SOURCE_PASSWORD");
    yaml_ += fmt::format("source:\n  url: mysql://{}{}/{}\n", login, server.ToString(),
                         PercentEncoded(ini_.Require(kMySqlSection, "db").value));
  }

  void AddStart() {
    const IniFile::Entry* file = ini_.Find(kMySqlSection, "binlogfile");
    if (file == nullptr) return;
    if (!HasForm(file->value, kBinlogFileForm)) file->line.Refuse("expected a file name such as mysql-bin.000001");
    const std::uint64_t offset = Number(kMySqlSection, "binlogfile_offset", 0, INT64_MAX).value_or(0);
    yaml_ += fmt::format("  start_at: {}\n", YamlText(fmt::format("{}:{}", file->value, offset)));
  }

  void AddTableList() {
    const IniFile::Entry* named = ini_.Find(kLoaderSection, "loader_table_list");
    const std::filesystem::path list =
        ini_.path().parent_path() / (named == nullptr ? "loader_table_list.txt" : named->value);
    if (named == nullptr && !std::filesystem::exists(list)) return;
    yaml_ += "  include:\n";
    std::set<std::string> listed;
    for (const TableListEntry& entry : ReadTableList(list)) {
      if (entry.table.empty()) {
        entry.line.Refuse("only mysql2pgsql can copy the result of a query",
                          "list whole tables here, and give mysql2pgsql a list of its own");
      }
      if (!listed.insert(entry.table).second) entry.line.Refuse(entry.table + " is listed for two target tables");
      yaml_ += fmt::format("    - {}\n", YamlText(entry.table));
      if (entry.name == entry.table) continue;
      renames_ += fmt::format("  {}:\n    target_name: {}\n", YamlText(entry.table), YamlText(LowerName(entry.name)));
    }
  }

  void AddStaging() {
    if (const IniFile::Entry* connection = ini_.Find(kStagingSection, "connect_string")) {
      yaml_ += fmt::format("staging:\n  url: {}\n", PostgresUrl(*connection, "STAGING_PASSWORD"));
    }
  }

  // The original's tables have unquoted names and NULL for zero dates, and it never drops anything.
  void AddTarget(bool is_required) {
    yaml_ += "target:\n";
    if (is_required) {
      yaml_ +=
          fmt::format("  url: {}\n", PostgresUrl(ini_.Require(kTargetSection, "connect_string"), "TARGET_PASSWORD"));
    }
    const IniFile::Entry* schema = ini_.Find(kTargetSection, "target_schema");
    if (schema != nullptr && schema->value == kBookkeepingSchema)
      schema->line.Refuse("that schema holds the bookkeeping");
    yaml_ += fmt::format("  schema: {}\n  lowercase: true\n  zero_dates: \"null\"\n  on_drop: keep\n",
                         YamlText(schema == nullptr ? "public" : schema->value));
  }

  void AddBatches() {
    if (const auto size = Number(kLoaderSection, "load_batch", 0, INT64_MAX); size > 0) {
      yaml_ += fmt::format("  batch_size: {}MB\n", std::min<std::uint64_t>(*size, kMostBatchMegabytes));
    }
    if (const auto gap = Number(kLoaderSection, "load_batch_gap", 0, 3600)) {
      yaml_ += fmt::format("  batch_interval: {}s\n", *gap);
    }
  }

  std::string Finish() {
    if (!renames_.empty()) yaml_ += "tables:\n" + renames_;
    if (const auto count = Number(kTargetSection, "ignore_copy_error_count_each_table", 0, INT64_MAX); count > 0) {
      yaml_ += fmt::format("mysql2pgsql:\n  ignored_errors: {}\n", *count);
    }
    return variables_ + yaml_;
  }

 private:
  // The number had no documented unit, so a file may hold one that was meant as rows.
  static constexpr std::uint64_t kMostBatchMegabytes = 32;

  [[nodiscard]] std::optional<std::uint64_t> Number(const char* section, const char* key, std::uint64_t least,
                                                    std::uint64_t most) const {
    const IniFile::Entry* entry = ini_.Find(section, key);
    if (entry == nullptr) return std::nullopt;
    const std::string digits(Trimmed(entry->value));
    if (!HasForm(digits, "[0-9]{1,19}") || std::stoull(digits) < least || std::stoull(digits) > most) {
      entry->line.Refuse(fmt::format("{} must be a whole number from {} to {}", key, least, most));
    }
    return std::stoull(digits);
  }

  // What a URL has before its host.
  std::string Login(const std::string& user, const std::string& password, std::string_view variable) {
    if (password.empty()) return user.empty() ? "" : PercentEncoded(user) + "@";
    return fmt::format("{}:{}@", PercentEncoded(user), Secret(password, variable));
  }

  std::string Secret(const std::string& password, std::string_view variable) {
    if (passwords_ == Passwords::kIncluded) return PercentEncoded(password);
    variables_ += fmt::format("# Set the environment variable {}.\n", variable);
    return fmt::format("${{{}}}", variable);
  }

  std::string PostgresUrl(const IniFile::Entry& connection, const std::string& variable) {
    PostgresParameters parameters;
    try {
      parameters = ParseConnectionString(connection.value);
    } catch (const Error& error) {
      connection.line.Refuse(error.what(), error.remedy());
    }
    const auto take = [&parameters](const char* keyword) {
      const auto node = parameters.extract(keyword);
      return node ? node.mapped() : "";
    };
    const std::string user = take("user");
    std::string url = "postgresql://" + Login(user, take("password"), variable);
    if (parameters.contains("host") && HasForm(parameters["host"], "[a-z0-9_.-]+")) {
      url += take("host");
      if (parameters.contains("port") && HasForm(parameters["port"], "[0-9]+")) url += ":" + take("port");
    }
    url += "/" + PercentEncoded(take("dbname"));
    char separator = '?';
    for (const auto& [keyword, value] : parameters) {
      url += fmt::format("{}{}={}", std::exchange(separator, '&'), keyword,
                         keyword == "sslpassword" ? Secret(value, "SSL_" + variable) : PercentEncoded(value));
    }
    return url;
  }

  IniFile ini_;
  Passwords passwords_;
  std::string variables_;
  std::string yaml_;
  std::string renames_;
};

}  // namespace

bool IsMyCfg(const std::filesystem::path& file) {
  const std::string extension = LowerName(file.extension().string());
  if (extension == ".yaml" || extension == ".yml") return false;
  if (!std::filesystem::is_regular_file(file)) return extension == ".cfg";  // A pipe can be read only once.
  const std::vector<TextLine> lines = ReadLines(file);
  const auto is_section = [](const TextLine& line) { return HasForm(line.text, "\\[ *[a-z]+\\.(my|pg)sql *].*"); };
  const auto is_yaml_key = [](const TextLine& line) { return line.text.starts_with("source:"); };
  return std::ranges::any_of(lines, is_section) || (extension == ".cfg" && std::ranges::none_of(lines, is_yaml_key));
}

std::string TranslateMyCfg(const std::filesystem::path& file, ConfigUse use, Passwords passwords) {
  Translation translation(file, passwords);
  const bool replicates = use == ConfigUse::kReplicate;
  translation.AddSource();
  if (replicates) translation.AddStart();
  if (use != ConfigUse::kCopyOnce) translation.AddTableList();
  if (replicates) translation.AddStaging();
  translation.AddTarget(/*is_required=*/use != ConfigUse::kReadSource);
  if (replicates) translation.AddBatches();
  return translation.Finish();
}

}  // namespace binlogsync
