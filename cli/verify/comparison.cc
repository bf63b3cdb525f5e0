#include "cli/verify/comparison.h"

#include <xxhash.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "common/model/cells.h"

namespace binlogsync::verify {
namespace {

constexpr std::size_t kBuckets = std::size_t{1} << 14;
constexpr std::uint64_t kMostWeight = std::uint64_t{48} << 20;
constexpr std::uint64_t kEntryWeight = 160;

std::uint64_t HashOf(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

// What one thread needs to take a row apart. Aligned so that threads share no cache line.
struct alignas(64) RowParts {
  std::vector<std::string_view> cells;
  std::string key;

  // Returns the hash that chooses the row's bucket.
  std::uint64_t Take(const Layout& layout, std::string_view row) {
    SplitCells(row, cells);
    key.clear();
    for (const std::uint32_t place : layout.key) key += cells[place];
    return HashOf(layout.key.empty() ? row : key);
  }
};

// The rows of one scan: those of some buckets, or one slice of a bucket that is too heavy alone.
struct Share {
  std::vector<bool> buckets = std::vector<bool>(kBuckets);
  std::uint64_t slices = 1;
  std::uint64_t slice = 0;

  [[nodiscard]] bool Contains(std::uint64_t hash) const {
    return buckets[hash % kBuckets] && hash / kBuckets % slices == slice;
  }
};

class Narrowing {
 public:
  Narrowing(Scanner& scanner, std::uint64_t limit, const std::function<void(const std::string&)>& tell)
      : scanner_(scanner), layout_(scanner.layout()), left_(limit), tell_(tell), column_sums_(layout_.columns.size()) {}

  Differences Run(const std::vector<Bucket>& buckets) {
    for (std::size_t next = 0;;) {
      Share share;
      std::uint64_t weight = 0;
      for (; next < kBuckets; ++next) {
        if (buckets[next].checksum == 0) continue;
        if (weight > 0 && weight + buckets[next].weight > kMostWeight) break;
        share.buckets[next] = true;
        weight += buckets[next].weight;
      }
      if (weight == 0) break;
      for (share.slices = (weight - 1) / kMostWeight + 1; share.slice < share.slices; ++share.slice) {
        if (left_ == 0) {
          found_.are_all_counted = false;
          return found_;
        }
        Examine(share);
      }
    }
    if (found_.missing == found_.extra) found_.columns = NamesOf(column_sums_, Hashes(column_sums_.size()));
    return found_;
  }

 private:
  using Hashes = std::vector<std::uint64_t>;

  struct Version {
    std::int64_t surplus = 0;  // Copies in the source, less those in the target.
    Hashes columns;
  };
  using Versions = std::map<std::pair<std::string, std::uint64_t>, Version>;  // By key and row hash.

  void Examine(const Share& share) {
    Versions versions;
    std::mutex mutex;
    std::vector<RowParts> parts(scanner_.workers());
    scanner_.Scan([&](std::size_t worker, Side side, std::string_view row) {
      RowParts& own = parts[worker];
      if (!share.Contains(own.Take(layout_, row))) return;
      const std::lock_guard lock(mutex);
      const auto [entry, is_new] = versions.try_emplace({own.key, HashOf(row)});
      Version& version = entry->second;
      if (is_new) {
        version.columns.resize(own.cells.size());
        std::ranges::transform(own.cells, version.columns.begin(), HashOf);
      }
      version.surplus += side == Side::kSource ? 1 : -1;
      if (version.surplus == 0) versions.erase(entry);
    });
    for (auto first = versions.begin(); first != versions.end();) {
      const auto last = layout_.key.empty() ? std::next(first) : versions.upper_bound({first->first.first, UINT64_MAX});
      layout_.key.empty() ? CountCopies(first->second) : CountKey(first, last);
      first = last;
    }
  }

  void CountCopies(const Version& version) {
    (version.surplus > 0 ? found_.missing : found_.extra) += std::abs(version.surplus);
    for (std::size_t place = 0; place < column_sums_.size(); ++place) {
      column_sums_[place] += version.columns[place] * static_cast<std::uint64_t>(version.surplus);
    }
    if (left_ > 0) --left_;
  }

  // A target that enforces no key may have several rows for one.
  void CountKey(Versions::const_iterator first, Versions::const_iterator last) {
    const Version* in_source = nullptr;
    const Version* in_target = nullptr;
    std::uint64_t missing = 0;
    std::uint64_t extra = 0;
    for (auto at = first; at != last; ++at) {
      const Version& version = at->second;
      (version.surplus > 0 ? in_source : in_target) = &version;
      (version.surplus > 0 ? missing : extra) += std::abs(version.surplus);
    }
    const std::uint64_t changed = std::min(missing, extra);
    found_.changed += changed;
    found_.missing += missing - changed;
    found_.extra += extra - changed;
    if (left_ == 0) return;
    --left_;
    std::string what = in_source == nullptr ? "extra in the target" : "missing in the target";
    if (in_source != nullptr && in_target != nullptr) {
      what.clear();
      for (const std::string& name : NamesOf(in_source->columns, in_target->columns)) {
        what += (what.empty() ? "differs in " : ", ") + name;
      }
    }
    tell_("key " + scanner_.PrintKey(first->first.first) + " " + what);
  }

  [[nodiscard]] std::vector<std::string> NamesOf(const Hashes& one, const Hashes& other) const {
    std::vector<std::string> names;
    for (std::size_t place = 0; place < one.size(); ++place) {
      if (one[place] != other[place]) names.push_back(layout_.columns[place].source.name);
    }
    return names;
  }

  Scanner& scanner_;
  const Layout& layout_;
  std::uint64_t left_;
  const std::function<void(const std::string&)>& tell_;
  Hashes column_sums_;
  Differences found_;
};

}  // namespace

bool Checksums::AreEqual() const {
  return std::ranges::all_of(buckets, [](const Bucket& bucket) { return bucket.checksum == 0; });
}

Checksums SumUp(Scanner& scanner) {
  struct Tally {
    RowParts parts;
    Checksums sums{std::vector<Bucket>(kBuckets)};
  };
  const Layout& layout = scanner.layout();
  const std::uint64_t row_weight = kEntryWeight + sizeof(std::uint64_t) * layout.columns.size();
  std::vector<Tally> tallies(scanner.workers());
  scanner.Scan([&](std::size_t worker, Side side, std::string_view row) {
    Tally& own = tallies[worker];
    Bucket& bucket = own.sums.buckets[own.parts.Take(layout, row) % kBuckets];
    bucket.checksum += side == Side::kSource ? HashOf(row) : -HashOf(row);
    bucket.weight += row_weight + own.parts.key.size();
    own.sums.source_rows += side == Side::kSource ? 1 : 0;
  });
  Checksums total = std::move(tallies[0].sums);
  for (const Tally& tally : std::span(tallies).subspan(1)) {
    total.source_rows += tally.sums.source_rows;
    for (std::size_t at = 0; at < kBuckets; ++at) {
      total.buckets[at].checksum += tally.sums.buckets[at].checksum;
      total.buckets[at].weight += tally.sums.buckets[at].weight;
    }
  }
  return total;
}

Differences Narrow(Scanner& scanner, const Checksums& checksums, std::uint64_t limit,
                   const std::function<void(const std::string&)>& tell) {
  return Narrowing(scanner, limit, tell).Run(checksums.buckets);
}

}  // namespace binlogsync::verify
