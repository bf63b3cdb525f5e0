#include "cli/jobs/sessions.h"

namespace binlogsync::jobs {

void CommitNow(Target& target) {
  target.Commit(std::nullopt);
  target.Settle();
}

mysql::Connection& Sessions::source(const Source& source) {
  const mysql::Address& address = source.address ? *source.address : config_.source.address;
  if (!source_ || address.Place() != address_->Place() || address.user != address_->user) {
    mysql::Connection connected(address);
    const std::lock_guard lock(mutex_);
    source_ = std::move(connected);
    address_ = &address;
  }
  return *source_;
}

Target& Sessions::target() {
  if (!target_) target_ = OpenTarget(config_);
  return *target_;
}

BulkLoader& Sessions::loader(WriteMode mode) {
  if (!loaders_.contains(mode)) {
    std::unique_ptr<BulkLoader> opened = OpenBulkLoader(config_, mode);
    const std::lock_guard lock(mutex_);
    loaders_.emplace(mode, std::move(opened));
  }
  return *loaders_.at(mode);
}

void Sessions::Drop() {
  target_.reset();
  const std::lock_guard lock(mutex_);
  source_.reset();
  loaders_.clear();
}

void Sessions::Interrupt() {
  const std::lock_guard lock(mutex_);
  if (source_) source_->Interrupt();
  for (const auto& [mode, loader] : loaders_) loader->Interrupt();
}

}  // namespace binlogsync::jobs
