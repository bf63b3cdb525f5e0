#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace binlogsync::files {

// One connection to the state's database. One connection at a time has a transaction; the others wait to begin theirs.
class Sqlite {
 public:
  using Parameter = std::variant<std::int64_t, std::string_view>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    [[nodiscard]] std::int64_t Integer(int column) const;
    [[nodiscard]] std::string_view Bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };
  using Visitor = std::function<void(const Row&)>;

  explicit Sqlite(std::filesystem::path path);

  // One statement, which is prepared once. `visit` may run any other.
  void Run(const std::string& sql, std::span<const Parameter> parameters, const Visitor& visit = {});
  void Run(const std::string& sql, std::initializer_list<Parameter> parameters = {}, const Visitor& visit = {}) {
    Run(sql, std::span(parameters), visit);
  }
  // The first field of the last row; zero if there is none.
  std::int64_t Number(const std::string& sql, std::initializer_list<Parameter> parameters = {});

  // Any number of statements. It frees those that were prepared, so no visitor may call it.
  void Define(const std::string& script);

  // Does nothing within a transaction. One that is not durable becomes so with the next that is.
  void Begin(bool is_durable = true);
  void Commit();
  [[nodiscard]] bool in_transaction() const;

  // From another thread: this connection waits no more.
  void Interrupt() { is_interrupted_ = true; }

 private:
  void Check(int result) const;

  std::filesystem::path path_;
  std::atomic<bool> is_interrupted_ = false;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::unordered_map<std::string, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> prepared_;
};

}  // namespace binlogsync::files
