#include <iostream>

#include "cli/verbs.h"
#include "common/config/my_cfg.h"

namespace binlogsync::cli {

Verb ImportVerb() {
  const auto named = std::make_shared<std::string>();
  const auto import_file = [named](const std::filesystem::path& config_file) {
    const std::filesystem::path file = !named->empty()        ? *named
                                       : !config_file.empty() ? config_file.string()
                                                              : "my.cfg";
    std::cout << TranslateMyCfg(file, ConfigUse::kReplicate, Passwords::kFromEnvironment);
    return std::cout.flush() ? kExitDone : kExitFailed;
  };
  return {.name = "import",
          .help = "Prints rds_dbsync's my.cfg and its table list as YAML, with variables in place of the passwords",
          .flags = {{"file", "The file (default: my.cfg)", named.get(), "FILE", /*is_optional=*/true}},
          .file_action = import_file};
}

}  // namespace binlogsync::cli
