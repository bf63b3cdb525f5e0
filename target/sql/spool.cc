#include "target/sql/spool.h"

#include <cerrno>
#include <system_error>
#include <utility>

#include "common/model/error.h"

namespace binlogsync::sql {
namespace {

constexpr std::size_t kPageRows = 10000;
constexpr std::size_t kPageBytes = std::size_t{4} << 20;

void RequireSpooled(bool succeeded) {
  if (succeeded) return;
  throw Error(ErrorCode::kTargetUnavailable,
              "a temporary file for the target's rows failed: " + std::generic_category().message(errno),
              "make room in /tmp");
}

}  // namespace

void Spool::Add(std::string row) {
  if (first_page_.size() < kPageRows && first_page_bytes_ < kPageBytes) {
    first_page_bytes_ += first_page_.emplace_back(std::move(row)).size();
    return;
  }
  if (!file_) file_.reset(std::tmpfile());
  const std::size_t size = row.size();
  RequireSpooled(file_ && std::fwrite(&size, sizeof size, 1, file_.get()) == 1 &&
                 std::fwrite(row.data(), 1, size, file_.get()) == size);
  ++rows_in_file_;
}

std::vector<std::string> Spool::Take() {
  std::vector<std::string> page = std::exchange(first_page_, {});
  if (!page.empty() || rows_in_file_ == 0) return page;
  if (!std::exchange(is_rewound_, true)) RequireSpooled(std::fseek(file_.get(), 0, SEEK_SET) == 0);
  for (std::size_t bytes = 0; rows_in_file_ > 0 && page.size() < kPageRows && bytes < kPageBytes; --rows_in_file_) {
    std::size_t size = 0;
    RequireSpooled(std::fread(&size, sizeof size, 1, file_.get()) == 1 &&
                   std::fread(page.emplace_back(size, '\0').data(), 1, size, file_.get()) == size);
    bytes += size;
  }
  return page;
}

}  // namespace binlogsync::sql
