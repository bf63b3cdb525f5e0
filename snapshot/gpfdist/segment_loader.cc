#include "snapshot/gpfdist/segment_loader.h"

#include <fmt/core.h>

#include <future>
#include <utility>

#include "common/model/random_name.h"
#include "target/postgres/bookkeeping.h"
#include "target/postgres/errors.h"
#include "target/postgres/row_sql.h"
#include "target/postgres/sql_list.h"

namespace binlogsync::gpfdist {

class SegmentLoaders::Loader final : public BulkLoader {
 public:
  Loader(SegmentLoaders& loaders, const Endpoint& server)
      : loaders_(loaders),
        location_(fmt::format("gpfdist://{}/{}", server.ToString(), name_)),
        connection_(postgres::ConnectToTarget(loaders.config_)) {
    if (!postgres::DialectOf(connection_).is_greenplum) {
      throw Error(ErrorCode::kConfig, "snapshot.gpfdist is set, and the target is not Greenplum", "remove the key");
    }
    connection_.Assist(postgres::LoaderLock(loaders.config_.name));
  }
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;

  ~Loader() override {
    loaders_.Offer(name_, nullptr);
    if (!insert_.valid()) return;
    feed_->Fail({500, "the copy was given up"});
    connection_.Interrupt();
    insert_.wait();
  }

  RowEncoder& Begin(const Layout& into, const std::string& kind, const std::string& receipt) override {
    source_ = into.source;
    const postgres::BoundTable table = postgres::Bind(connection_, into);
    std::vector<std::string> types;
    for (const postgres::BoundColumn& column : table.columns) types.push_back(column.wire.type);
    rows_.emplace(into, types, RowFormat());
    PrepareStatements(table);
    connection_.Execute("BEGIN");
    Run(postgres::RecordStep(postgres::DialectOf(connection_).insert_record, loaders_.config_.name, kind, receipt, ""));
    return rows_->encoder();
  }

  void Write(std::span<const std::string_view> rows) override {
    if (!insert_.valid()) StartInsert();
    try {
      rows_->Push(rows, *feed_);
    } catch (const Error& error) {
      feed_->Fail({500, error.what()});
      EndInsert();  // The server's own error says more.
      throw;
    }
    rows_sent_ += rows.size();
  }

  // The segments do not say which rows are at fault, so a rejection ends the transaction.
  std::optional<binlogsync::Refusal> TryWrite(std::span<const std::string_view> rows) override {
    Write(rows);
    EndInsert();
    return std::nullopt;
  }

  void RecordAltered(std::span<const AlteredValue> altered) override {
    EndInsert();
    Run(postgres::AlteredValuesStep(loaders_.config_.name, source_, altered));
  }

  void Commit() override {
    EndInsert();
    connection_.Execute("COMMIT");
  }

  void BuildIndexes(const Layout& table) override {
    {
      const std::lock_guard lock(indexer_mutex_);
      if (!indexer_) indexer_ = OpenBulkLoader(loaders_.config_);
    }
    indexer_->BuildIndexes(table);
  }

  void Interrupt() override {
    connection_.Interrupt();
    const std::lock_guard lock(indexer_mutex_);
    if (indexer_) indexer_->Interrupt();
  }

 private:
  // The external table is temporary, and serves for as many ranges as have its columns.
  void PrepareStatements(const postgres::BoundTable& table) {
    const postgres::Places places = postgres::AllPlaces(table);
    const std::string columns = postgres::Listed(places, [&](std::uint32_t place) {
      return fmt::format("c{} {}", place, postgres::UnsizedType(table.columns[place].wire.type));
    });
    insert_sql_ = fmt::format(
        "INSERT INTO {} ({}) SELECT {} FROM pg_temp.binlogsync_range", table.sql_name,
        postgres::Listed(table.columns, [](const postgres::BoundColumn& column) { return column.sql_name; }),
        postgres::Listed(places, [&](std::uint32_t place) {
          return fmt::format("c{}::{}", place, postgres::UnsizedType(table.columns[place].actual.base_type));
        }));
    if (columns == external_columns_) return;
    try {
      if (!external_columns_.empty()) connection_.Execute("DROP EXTERNAL TABLE pg_temp.binlogsync_range");
      connection_.Execute(
          fmt::format("CREATE EXTERNAL TEMP TABLE binlogsync_range ({}) LOCATION ({}) FORMAT 'text' ENCODING 'UTF8'",
                      columns, postgres::QuoteText(location_)));
    } catch (const postgres::ServerError& error) {
      if (error.sql_state() != "42501") throw;
      throw Error(error.code(), error.what(), "run ALTER ROLE ... CREATEEXTTABLE, or remove snapshot.gpfdist");
    }
    external_columns_ = columns;
  }

  void StartInsert() {
    rows_sent_ = 0;
    feed_ = std::make_shared<Feed>();
    feed_->Open();
    loaders_.Offer(name_, feed_);
    insert_ = std::async(std::launch::async, [this, feed = feed_] {
      try {
        const std::uint64_t inserted = connection_.Run(insert_sql_).affected_rows();
        feed->Fail({500, "the target stopped reading before the end"});
        return inserted;
      } catch (const Error& error) {
        feed->Fail({500, error.what()});
        throw;
      }
    });
  }

  void EndInsert() {
    if (!insert_.valid()) return;
    feed_->Finish();
    try {
      const std::uint64_t inserted = insert_.get();
      if (inserted == rows_sent_) return;
      throw Error(ErrorCode::kTargetRefused,
                  fmt::format("{}: the segments took {} of {} rows", source_.ToString(), inserted, rows_sent_),
                  "remove snapshot.gpfdist");
    } catch (const postgres::ServerError& error) {
      if (error.sql_state() != "08006") throw postgres::Explained(error, source_.ToString());
      throw Error(error.code(), error.what(), "check that the segments reach snapshot.gpfdist and are in serve.allow");
    }
  }

  void Run(postgres::Step step) { postgres::RunSteps(connection_, {&step, 1}); }

  SegmentLoaders& loaders_;
  std::string name_ = RandomName() + RandomName();
  std::string location_;
  postgres::Connection connection_;
  std::mutex indexer_mutex_;
  std::unique_ptr<BulkLoader> indexer_;

  TableName source_;
  std::optional<TextRows> rows_;
  std::string external_columns_;
  std::string insert_sql_;
  std::shared_ptr<Feed> feed_;
  std::uint64_t rows_sent_ = 0;
  std::future<std::uint64_t> insert_;
};

std::unique_ptr<BulkLoader> SegmentLoaders::Open() {
  {
    const std::lock_guard lock(mutex_);
    if (!server_) {
      server_.emplace(*config_.snapshot.gpfdist, config_.serve,
                      [this](const Request& request) { return TakeOffer(request); });
    }
  }
  return std::make_unique<Loader>(*this, server_->endpoint());
}

void SegmentLoaders::Offer(const std::string& name, std::shared_ptr<Feed> feed) {
  const std::lock_guard lock(mutex_);
  offers_.erase(name);
  if (feed) offers_.emplace(name, std::move(feed));
}

std::shared_ptr<Feed> SegmentLoaders::TakeOffer(const Request& request) {
  const std::lock_guard lock(mutex_);
  const auto offer = offers_.extract(request.path.size() == 1 ? request.path[0] : "");
  if (!offer) throw Refusal{404, "no range is being copied there"};
  return offer.mapped();
}

}  // namespace binlogsync::gpfdist
