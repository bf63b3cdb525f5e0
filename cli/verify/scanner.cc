#include "cli/verify/scanner.h"

#include <algorithm>
#include <atomic>
#include <future>

#include "snapshot/table_reader.h"
#include "target/lenient_encoder.h"

namespace binlogsync::verify {
namespace {

constexpr std::size_t kConvertedBytes = std::size_t{256} << 10;

}  // namespace

void Scanner::Open(const Table& definition, const Layout& layout, std::vector<std::string> ranges,
                   std::vector<mysql::Connection> views) {
  definition_ = definition;
  layout_ = layout;
  ranges_ = std::move(ranges);
  views_ = std::move(views);
  const auto add_worker = [this] {
    if (targets_.size() == workers_) targets_.push_back(OpenReadBack(config_));
    targets_[workers_++]->Open(layout_);
  };
  add_worker();
  pieces_ = targets_[0]->Split();
  while (workers_ < std::min<std::size_t>(config_.snapshot.workers, ranges_.size() + pieces_.size())) add_worker();
  while (views_.empty() && sources_.size() < std::min(workers_, ranges_.size())) {
    sources_.emplace_back(host_);
  }
}

void Scanner::Close() {
  views_.clear();
  for (; workers_ > 0; --workers_) targets_[workers_ - 1]->Close();
}

void Scanner::Scan(const Visit& visit) {
  std::vector<mysql::Connection>& sources = views_.empty() ? sources_ : views_;
  std::atomic<std::size_t> next_range = 0;
  std::atomic<std::size_t> next_piece = 0;
  const auto work = [&](std::size_t worker) {
    const auto take_ranges = [&] {
      for (std::size_t at = 0; worker < sources.size() && (at = next_range++) < ranges_.size();) {
        if (!stop_.stop_requested()) ScanRange(worker, sources[worker], ranges_[at], visit);
      }
    };
    // Half of the workers start on each server, so that neither idles.
    if (worker % 2 == 0) take_ranges();
    for (std::size_t at = 0; !stop_.stop_requested() && (at = next_piece++) < pieces_.size();) {
      targets_[worker]->Read(pieces_[at], [&](std::string_view row) { visit(worker, Side::kTarget, row); });
    }
    take_ranges();
  };
  std::vector<std::future<void>> running;
  for (std::size_t worker = 0; worker < workers_; ++worker) {
    running.push_back(std::async(std::launch::async, [&, worker] {
      try {
        work(worker);
      } catch (...) {
        next_range = ranges_.size();
        next_piece = pieces_.size();
        throw;
      }
    }));
  }
  for (std::future<void>& worker : running) worker.get();
  if (stop_.stop_requested()) throw Error(ErrorCode::kSuperseded, "stopped before the end");
}

void Scanner::ScanRange(std::size_t worker, mysql::Connection& source, const std::string& range, const Visit& visit) {
  ReadBack& target = *targets_[worker];
  LenientEncoder encoder(target.encoder(), layout_);
  const bool is_comparable = target.encodes_comparably();
  std::string row;
  std::vector<std::string> waiting;
  std::size_t waiting_bytes = 0;
  const auto convert = [&] {
    target.MakeComparable(waiting);
    for (const std::string& converted : waiting) visit(worker, Side::kSource, converted);
    waiting.clear();
    waiting_bytes = 0;
  };
  snapshot::ReadRows(source, definition_, layout_, range, [&](std::span<const Value> values) {
    row.clear();
    encoder.EncodeRow(values, row, nullptr);
    if (is_comparable) return visit(worker, Side::kSource, row);
    waiting_bytes += waiting.emplace_back(row).size();
    if (waiting_bytes >= kConvertedBytes) convert();
  });
  if (!waiting.empty()) convert();
}

std::string Scanner::PrintKey(std::string_view key) const {
  return binlogsync::PrintKey(
      layout_, key, [this](std::uint32_t column, std::string_view cell) { return targets_[0]->Print(column, cell); });
}

}  // namespace binlogsync::verify
