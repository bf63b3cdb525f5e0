#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "cli/import/datax_job.h"
#include "cli/jobs/job_file.h"
#include "cli/jobs/parameters.h"
#include "cli/jobs/table_sheet.h"
#include "common/config/mapping.h"
#include "common/config/my_cfg.h"
#include "common/config/table_list.h"
#include "common/model/error.h"
#include "tests/fuzz/targets.h"

namespace binlogsync::fuzz {
namespace {

namespace fs = std::filesystem;

class ConfigFolder {
 public:
  ConfigFolder() {
    std::string name = fs::temp_directory_path() / "binlogsync-fuzz-XXXXXX";
    Require(mkdtemp(name.data()) != nullptr, "a temporary folder can be made");
    path_ = name;
    Write("secret", "password\n");
  }
  ~ConfigFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }

  fs::path Write(const char* name, std::string_view contents) {
    // Some file systems write a file out at once if it was truncated and filled again.
    fs::remove(path_ / name);
    std::ofstream(path_ / name, std::ios::binary) << contents;
    return path_ / name;
  }

 private:
  fs::path path_;
};

// A config can name files to read. Those of the folder are enough.
void RefuseOtherFiles(std::string text) {
  std::erase(text, '\0');  // Of UTF-16.
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  for (const std::string_view allowed :
       {"password_file: secret\n", "table_list = list.txt\n", "table_list: list.txt\n"}) {
    for (std::size_t at = 0; (at = text.find(allowed)) != std::string::npos;) text.erase(at, allowed.size());
  }
  if (text.find("password_file") != std::string::npos || text.find("table_list") != std::string::npos) {
    throw Error(ErrorCode::kConfig, "it names another file");
  }
}

void UseConfig(const Config& config) {
  Table table{.name = {"shop", "users"}, .indexes = {{"PRIMARY", IndexKind::kPrimary, {{"id"}}}}};
  table.columns = {{.name = "id", .length = 4, .nullable = false},
                   {.name = "is_active", .length = 1},
                   {.name = "password_hash", .type = ColumnType::kVarchar, .length = 60, .charset = "latin1"},
                   {.name = "Notes", .type = ColumnType::kJson}};
  static_cast<void>(config.source.selection.Contains(table.name));
  MappingFingerprint(config);
  IdleSettings(config, table);
  MapTable(config, table);
}

}  // namespace

void FuzzConfig(const Input& input) {
  static ConfigFolder folder;
  constexpr auto kKinds = static_cast<unsigned>(ConfigKind::kCount);
  constexpr std::array kUses{ConfigUse::kReplicate, ConfigUse::kCopyOnce, ConfigUse::kReadSource};
  const ConfigUse use = kUses.at(input.options() / kKinds % kUses.size());
  RefuseOtherFiles(std::string(input[0]));
  switch (static_cast<ConfigKind>(input.options() % kKinds)) {
    case ConfigKind::kYaml: return UseConfig(ParseConfig(std::string(input[0]), folder.path() / "config.yaml", use));
    case ConfigKind::kMyCfg: {
      folder.Write("list.txt", input[1]);
      const fs::path file = folder.Write("my.cfg", input[0]);
      UseConfig(LoadConfig(file, use));
      TranslateMyCfg(file, use, Passwords::kFromEnvironment);
      return;
    }
    case ConfigKind::kTableList: ReadTableList(folder.Write("list.txt", input[0])); return;
    case ConfigKind::kJob:
      folder.Write("list.txt", input[1]);
      return UseConfig(jobs::ReadJobFile(folder.Write("job.yaml", input[0]), {{"day", "2024-02-29'"}}).config);
    case ConfigKind::kTableSheet: jobs::ReadTableSheet(folder.Write("list.txt", input[0]), "gbk"); return;
    case ConfigKind::kDefines: jobs::ParseParameters({std::string(input[0])}, {std::string(input[1])}); return;
    case ConfigKind::kDatax: {
      const datax::Lookups without_servers{[](const std::vector<SourceUrl>& all) { return all.back(); },
                                           [](jobs::Job&) {}};
      const jobs::Parameters parameters = jobs::ParseParameters({std::string(input[1])}, {});
      datax::ReadDataxJob(folder.Write("job.json", input[0]), parameters, without_servers);
      return;
    }
    case ConfigKind::kCount: return;
  }
}

}  // namespace binlogsync::fuzz
