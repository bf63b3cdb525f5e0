#include "loader/pause.h"

#include "common/service/retry.h"

namespace binlogsync::loader {
namespace {

constexpr std::chrono::seconds kLongestPause{3};

}  // namespace

void Pause::TakeRequest(const std::stop_token& stop) {
  const std::map<std::string, std::string> requests = target_.Load(kPauseRecords);
  if (until_ && !requests.contains(name_)) Finish();
  if (until_ || requests.empty()) return;
  name_ = requests.begin()->first;
  target_.Put(kPausedRecords, name_, "");
  target_.Commit(std::nullopt);
  const std::optional<std::string> position = AwaitChange("", stop);
  if (!position || position->empty()) return Finish();
  until_ = ResumePoint::Parse(*position).position;
}

bool Pause::HoldIfReached(const Position& applied, const std::stop_token& stop) {
  if (!until_ || !applied.Includes(*until_)) return false;
  AwaitChange(ResumePoint{*until_}.Serialize(), stop);
  Finish();
  return true;
}

std::optional<std::string> Pause::AwaitChange(const std::string& body, const std::stop_token& stop) {
  const auto deadline = std::chrono::steady_clock::now() + kLongestPause;
  do {
    const auto request = target_.Load(kPauseRecords).extract(name_);
    if (!request) return std::nullopt;
    if (request.mapped() != body) return request.mapped();
  } while (SleepFor(std::chrono::milliseconds(2), stop) && std::chrono::steady_clock::now() < deadline);
  return body;
}

void Pause::Finish() {
  until_.reset();
  target_.Erase(kPauseRecords, name_);
  target_.EraseAll(kPausedRecords);
  target_.Commit(std::nullopt);
}

}  // namespace binlogsync::loader
