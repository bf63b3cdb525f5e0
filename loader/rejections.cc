#include "loader/rejections.h"

namespace binlogsync::loader {

void RetryRejected(Tables& tables, const std::map<std::string, std::string>& requests) {
  Target& target = tables.target();
  for (const auto& [name, body] : requests) target.Erase(kRetryRecords, name);
  for (const auto& [name, rows] : target.rejects().Tables()) {
    const TableState* table = tables.FindFollowed(name);
    if (table == nullptr || table->phase != TablePhase::kStreaming) continue;
    CarefulWriter(target, table->target->layout, tables.reject_policy()).Retry();
    tables.Save(*table);  // So that the stream opens it anew.
  }
}

}  // namespace binlogsync::loader
