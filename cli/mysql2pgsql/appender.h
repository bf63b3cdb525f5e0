#pragma once

#include <memory>
#include <span>

#include "common/config/config.h"
#include "target/postgres/bound_table.h"

namespace binlogsync::migration {

// Adds rows to a table of the user's in one transaction, and writes nothing else to the target. Destruction before
// Commit leaves the table as it was, once the connection is dropped.
class Appender {
 public:
  enum class Match {
    kByName,      // And else by position.
    kByPosition,  // And else by name.
  };

  // `exact_name` is looked for if the layout's is not found. Throws kTargetConflict if the columns do not match.
  Appender(postgres::Connection& target, Layout layout, const std::string& exact_name, Match match,
           std::uint64_t ignored_errors);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  RowEncoder& encoder() { return *encoder_; }

  // Leaves out the rows that the target refuses for their values, by Reject. `numbers` are their places in the
  // source's result, from 1.
  void Write(std::span<const std::string_view> rows, std::span<const std::uint64_t> numbers);

  // Counts a row as left out, or throws if that is one too many.
  void Reject(const Error& cause);
  [[nodiscard]] std::uint64_t rejected() const { return rejected_; }

  void Commit();

 private:
  void Send(std::span<const std::string_view> rows);
  void SendOrHalve(std::span<const std::string_view> rows, std::span<const std::uint64_t> numbers);
  std::string Identify(std::string_view row, std::uint64_t number);
  void EndCopy();

  postgres::Connection& target_;
  Layout layout_;
  postgres::BoundTable table_;
  std::unique_ptr<RowEncoder> encoder_;
  std::uint64_t ignored_errors_;
  std::uint64_t rejected_ = 0;
  bool is_copying_ = false;
  std::string buffer_;
};

}  // namespace binlogsync::migration
