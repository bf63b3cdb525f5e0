#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <set>

#include "snapshot/gpfdist/feed.h"
#include "snapshot/gpfdist/request.h"

namespace binlogsync::gpfdist {

// Starts the rows for a scan's first request, without waiting for them. Throws Refusal.
using Opener = std::function<std::shared_ptr<Feed>(const Request&)>;

// Which requests share a feed. For one thread.
class Scans {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Scans(Opener open) : open_(std::move(open)) {}

  // Throws Refusal. Otherwise call Leave when the request's connection ends.
  std::shared_ptr<Feed> Join(const Request& request);
  void Leave(const Request& request);

  // Gives up the feeds that nobody reads, and forgets old scans. Call it every second or so.
  void Sweep();

  void FailAll(const Refusal& failure);

 private:
  struct Scan {
    std::shared_ptr<Feed> feed;
    std::set<unsigned> segments_seen;
    bool has_seen_all = false;
    unsigned readers = 0;
    Clock::time_point left_at;
  };

  Opener open_;
  std::map<std::string, Scan> scans_;
};

}  // namespace binlogsync::gpfdist
