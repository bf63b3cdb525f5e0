#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <vector>

#include "common/mysql/connection.h"
#include "target/read_back.h"

namespace binlogsync::verify {

enum class Side { kSource, kTarget };

// Reads a table on both sides in parallel, the source by key ranges. Make a new one after a failure.
class Scanner {
 public:
  // Called on several threads, with a row in comparable form. `worker` is below workers().
  using Visit = std::function<void(std::size_t worker, Side side, std::string_view row)>;

  Scanner(const Config& config, mysql::Address host, std::stop_token stop)
      : config_(config), host_(std::move(host)), stop_(std::move(stop)) {}

  // Fixes the target's rows as they are now. The source's are those of `views`; with none, whatever each scan finds.
  void Open(const Table& definition, const Layout& layout, std::vector<std::string> ranges,
            std::vector<mysql::Connection> views);
  void Close();

  void Scan(const Visit& visit);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] std::size_t workers() const { return workers_; }
  [[nodiscard]] std::string PrintKey(std::string_view key) const;

 private:
  void ScanRange(std::size_t worker, mysql::Connection& source, const std::string& range, const Visit& visit);

  const Config& config_;
  mysql::Address host_;
  std::stop_token stop_;
  std::vector<mysql::Connection> sources_;  // Kept from table to table, as are the next.
  std::vector<std::unique_ptr<ReadBack>> targets_;

  Table definition_;
  Layout layout_;
  std::vector<std::string> ranges_;
  std::vector<std::string> pieces_;
  std::vector<mysql::Connection> views_;
  std::size_t workers_ = 0;
};

}  // namespace binlogsync::verify
