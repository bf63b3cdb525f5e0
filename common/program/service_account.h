#pragma once

#include <filesystem>

#include "common/config/config.h"

// For `sudo binlogsync ...` beside the systemd units. These do nothing unless the process is root's and `file` is in
// /etc/binlogsync. Call them before any thread is started.
namespace binlogsync {

// Lets ${CREDENTIALS_DIRECTORY} in the config lead to the units' credentials.
void ShareServiceCredentials(const std::filesystem::path& file);

// Makes the process the units' user. So whatever it creates stays usable for them, and a server that knows its clients
// by their Unix account sees the same one.
void ActAsService(const std::filesystem::path& file, const Config& config);

}  // namespace binlogsync
