#pragma once

#include <stop_token>

#include "common/staging/writer.h"
#include "miner/binlog/store.h"

namespace binlogsync {

// Stores into staging, and waits for the loader while staging is full. A stop ends the wait with an error.
class StagingStore final : public binlog::Store {
 public:
  StagingStore(staging::Writer& writer, std::stop_token stop) : writer_(writer), stop_(std::move(stop)) {}

  void Append(std::string_view records, const staging::Checkpoint& end) override;
  void AppendPart(std::string_view records) override;
  std::string ReadPart(std::size_t part) override { return writer_.ReadPart(part); }
  void KeepFirstParts(std::size_t count) override { writer_.KeepFirstParts(count); }

  void Hold(std::uint64_t branch, std::size_t part, std::string_view records) override {
    writer_.Hold(branch, part, records);
  }
  std::string ReadHeld(std::uint64_t branch, std::size_t part) override { return writer_.ReadHeld(branch, part); }
  void Release(std::uint64_t branch) override { writer_.Release(branch); }

 private:
  void WaitForRoom();

  staging::Writer& writer_;
  std::stop_token stop_;
  std::chrono::steady_clock::time_point next_warning_;
};

}  // namespace binlogsync
