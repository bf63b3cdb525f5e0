#include "tests/support/targets.h"

#include <deque>
#include <iostream>

#include "common/model/random_name.h"

namespace binlogsync::test {
namespace {

constexpr std::size_t kMostGreenplumDatabases = 3;

const char* GreenplumPort() {
  const char* port = std::getenv("BINLOGSYNC_TEST_GREENPLUM");
  return port == nullptr || *port == '\0' ? nullptr : port;
}

class GreenplumCluster final : public TargetServer {
 public:
  GreenplumCluster() : TargetServer(std::stoi(GreenplumPort())) {
    postgres::Connection admin = Connect("postgres", "gpadmin");
    if (admin.Run("SELECT FROM pg_roles WHERE rolname = 'cdc'").rows() == 0) admin.Execute("CREATE ROLE cdc LOGIN");
  }

  ~GreenplumCluster() override {
    while (!databases_.empty()) DropOldest();
  }

  std::string CreateDatabase() override {
    if (databases_.size() == kMostGreenplumDatabases) DropOldest();
    const std::string& name = databases_.emplace_back("test_" + RandomName());
    Connect("postgres", "gpadmin").Execute("CREATE DATABASE " + name + " OWNER cdc");
    return name;
  }

 private:
  void DropOldest() {
    try {
      Connect("postgres", "gpadmin").Execute("DROP DATABASE " + databases_.front());
    } catch (const Error& error) {
      std::cerr << databases_.front() << " stays in Greenplum: " << error.what() << "\n";
    }
    databases_.pop_front();
  }

  std::deque<std::string> databases_;
};

}  // namespace

TargetKind TargetKind::FromEnvironment() {
  const char* storage = std::getenv("BINLOGSYNC_TEST_STORAGE");
  return {storage == nullptr ? "" : storage};
}

bool TargetKind::IsAvailable() const { return !is_greenplum() || GreenplumPort() != nullptr; }

TargetServer& TargetKind::server() const {
  if (!is_greenplum()) return SharedPostgres();
  if (!IsAvailable()) throw std::runtime_error("BINLOGSYNC_TEST_GREENPLUM names no Greenplum");
  static GreenplumCluster cluster;
  return cluster;
}

std::vector<std::string> TargetKind::Settings() const {
  if (!is_greenplum()) return {};
  return {"greenplum: {storage: " + storage + "}"};
}

void PrintTo(const TargetKind& kind, std::ostream* out) { *out << kind.Name(); }

}  // namespace binlogsync::test
