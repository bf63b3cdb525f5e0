#pragma once

#include "cli/verify/loader_watch.h"
#include "cli/verify/scanner.h"

namespace binlogsync::verify {

struct Verdict {
  enum class Kind { kEqual, kDiffers, kCannotTell };

  Kind kind = Kind::kEqual;
  std::string detail;
};

// Judges one table after another.
class Verifier {
 public:
  using Tell = std::function<void(const std::string&)>;

  // At most `limit` differing rows of each table are told of.
  Verifier(const Config& config, LoaderWatch& watch, std::uint64_t limit, std::stop_token stop);

  Verdict Check(const TableName& name, const Tell& tell);

 private:
  std::optional<Verdict> CheckUnaligned(const loader::TableState& table);
  std::optional<Verdict> CheckAligned(const TableName& name, bool is_first_try, const Tell& tell);
  Verdict Compare(const Tell& tell);
  void Reconnect();

  const Config& config_;
  LoaderWatch& watch_;
  std::uint64_t limit_;
  std::stop_token stop_;
  std::map<TableName, loader::TableState> tables_;  // As last loaded.
  std::optional<mysql::Connection> source_;
  std::optional<Scanner> scanner_;
};

}  // namespace binlogsync::verify
