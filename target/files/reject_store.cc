#include "common/model/cells.h"
#include "target/files/parts.h"

namespace binlogsync::files {
namespace {

// A file refuses no row that the encoder took. What a job leaves out is noted for people, and never loaded back.
class FilesRejectStore final : public RejectStore {
 public:
  explicit FilesRejectStore(Session& session) : session_(session) {}

  std::optional<Refusal> Attempt(const std::function<void()>& work) override {
    work();
    return std::nullopt;
  }
  // Only a refusal leads to one.
  void Rehearse(const std::function<void()>& /*work*/) override { throw std::logic_error("files cannot be rehearsed"); }
  std::optional<Error> Guard(const std::function<void()>& work) override {
    work();
    return std::nullopt;
  }

  std::map<TableName, std::uint64_t> Tables() override { return {}; }
  std::vector<RejectedRow> Load(const TableName& /*table*/) override { return {}; }
  std::uint64_t Count() override { return 0; }
  void Lock() override {}

  void Add(const TableName& table, const RejectedRow& row) override {
    std::string json = R"({"table":)";
    AppendJsonString(table.ToString(), json);
    AppendJsonString(row.key, json += R"(,"key":)");
    AppendJsonString(row.cause, json += R"(,"cause":)");
    json += R"(,"row":{)";
    for (const auto& [name, value] : row.printed) {
      AppendJsonString(name, json += json.back() == '{' ? "" : ",");
      value ? AppendJsonString(*value, json += ':') : void(json += ":null");
    }
    session_.Note("rejected_rows", json + "}}");
  }

  void Report(const TableName& /*table*/, std::uint64_t /*rows*/) override {}
  void Remove(std::span<const std::string> /*ids*/) override {}
  bool Forget(const TableName& /*table*/) override { return false; }
  void Claim(const std::string& kind, const std::string& name) override { session_.state().Claim(kind, name); }

  std::string Print(const std::string& format, std::string_view cell) override {
    return PrintByFormat(format, cell, session_.style());
  }
  std::string Recast(const std::string& /*from*/, const std::string& /*to*/, std::string_view cell) override {
    return std::string(cell);
  }

 private:
  Session& session_;
};

}  // namespace

std::unique_ptr<RejectStore> MakeRejectStore(Session& session) { return std::make_unique<FilesRejectStore>(session); }

}  // namespace binlogsync::files
