#include "common/model/random_name.h"

#include <fmt/core.h>

#include <random>

namespace binlogsync {

std::string RandomName() {
  std::random_device device;
  return fmt::format("{:08x}{:08x}", device(), device());
}

}  // namespace binlogsync
