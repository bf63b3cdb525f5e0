#include "cli/jobs/piece_copy.h"

#include <fmt/core.h>

#include "common/service/failpoint.h"
#include "common/text/charset.h"
#include "snapshot/range_copy.h"
#include "snapshot/row_buffer.h"
#include "target/set_aside_rows.h"

namespace binlogsync::jobs {
namespace {

constexpr std::size_t kMostQueuedRejectBytes = std::size_t{1} << 20;
constexpr std::uint64_t kRejectsRemovedAtOnce = 1000;

// Refuses text that is not in its column's actual_charset, which is more likely a wrong setting than a stray byte.
class CharsetGuard final : public RowEncoder {
 public:
  CharsetGuard(RowEncoder& encoder, const Layout& layout) : encoder_(encoder), layout_(layout) {}

  void EncodeRow(std::span<const Value> values, std::string& out, std::vector<AlteredValue>* altered) override {
    const std::size_t known = altered == nullptr ? 0 : altered->size();
    encoder_.EncodeRow(values, out, altered);
    for (std::size_t at = known; altered != nullptr && at < altered->size(); ++at) RequireDecoded((*altered)[at]);
  }
  void EncodeKey(std::span<const Value> values, std::string& out) override { encoder_.EncodeKey(values, out); }
  [[nodiscard]] std::string_view TextOf(std::size_t column, std::string_view cell) const override {
    return encoder_.TextOf(column, cell);
  }

 private:
  void RequireDecoded(const AlteredValue& value) const {
    for (const LayoutColumn& column : layout_.columns) {
      if (column.source.name != value.column || column.actual_charset.empty()) continue;
      if (!text::ToUtf8(column.actual_charset, value.original).replaced) continue;
      throw Error(ErrorCode::kTargetRefused,
                  fmt::format("column {} holds text that is not {}, so check its actual_charset", value.column,
                              column.actual_charset));
    }
  }

  RowEncoder& encoder_;
  const Layout& layout_;
};

// One try at a piece. A careful one keeps each buffered row as the source has it, and finds the rows that the target
// rejects by halving. Any other notices only those that the encoder rejects.
class PieceTry {
 public:
  PieceTry(Sessions& sessions, const PieceOrder& order, PieceTally& tally, bool is_careful)
      : sessions_(sessions),
        order_(order),
        tally_(tally),
        is_careful_(is_careful),
        loader_(sessions.loader(order.mode)) {}

  void Run() {
    CharsetGuard encoder(loader_.Begin(order_.into, snapshot::ReceiptKind(order_.progress.id), PieceName(order_.piece)),
                         order_.into);
    ForgetEarlierTry();
    try {
      CopyRows(encoder);
    } catch (const LimitExceeded&) {
      StoreRejects();
      throw;
    }
    StoreRejects();
    failpoint::Pass("copy.before_range_commit");
    loader_.Commit();
    failpoint::Pass("copy.after_range_commit");
  }

 private:
  [[nodiscard]] std::string RejectId(std::uint64_t number) const {
    return fmt::format("{}.{}.{}", order_.progress.id, order_.piece, number);
  }

  void ForgetEarlierTry() {
    order_.rejections.Remove(tally_.counts.rejected);
    tally_.counts = {};
    tally_.substituted.clear();
    tally_.is_of_this_run = true;
    for (std::uint64_t number = 0; number < tally_.rejects_kept;) {
      std::vector<std::string> ids;
      while (number < tally_.rejects_kept && ids.size() < kRejectsRemovedAtOnce) ids.push_back(RejectId(number++));
      sessions_.target().rejects().Remove(ids);
      sessions_.target().Send();
    }
  }

  // Valid until the next call.
  std::span<const Value> WithEmptyAsNull(std::span<const Value> values) {
    for (const std::uint32_t place : order_.null_if_empty) {
      if (values[place] != Value::Bytes("") && values[place] != Value::Text("")) continue;
      if (values.data() != nulled_.data()) nulled_.assign(values.begin(), values.end());
      nulled_[place] = Value::Null();
      values = nulled_;
    }
    return values;
  }

  void CopyRows(RowEncoder& encoder) {
    snapshot::RowBuffer buffer(encoder, [this](auto rows, auto altered) {
      if (order_.is_cancelled) throw Error(ErrorCode::kTargetUnavailable, "the copy was broken off");
      is_careful_ ? WriteOrHalve(rows, originals_) : loader_.Write(rows);
      if (!altered.empty()) loader_.RecordAltered(altered);
      for (const AlteredValue& value : altered) ++tally_.substituted[value.column];
      originals_.clear();
      buffered_ = 0;
    });
    const std::string& condition = order_.progress.pieces[order_.piece].condition;
    order_.reading.Read(sessions_.source(order_.reading.source()), condition, [&](std::span<const Value> values) {
      ++tally_.counts.read;
      values = WithEmptyAsNull(values);
      try {
        buffer.Add(values);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kTargetRefused) throw;
        return Reject(values, error.what());
      }
      if (is_careful_) {
        std::string& original = originals_.emplace_back();
        for (const Value& value : values) AppendValue(original, value);
      }
      if (++buffered_ == order_.batch_rows || buffer.full()) buffer.Flush();
    });
    buffer.Flush();
  }

  void WriteOrHalve(std::span<const std::string_view> rows, std::span<const std::string> originals) {
    const std::optional<Refusal> refusal = loader_.TryWrite(rows);
    if (!refusal) return;
    if (rows.size() == 1) {
      std::vector<Value> values;
      for (Cursor in(originals[0]); !in.empty();) values.push_back(ReadValue(in));
      return Reject(values, refusal->cause);
    }
    const std::size_t half = rows.size() / 2;
    WriteOrHalve(rows.first(half), originals.first(half));
    WriteOrHalve(rows.subspan(half), originals.subspan(half));
  }

  void Reject(std::span<const Value> values, const std::string& cause) {
    RejectedRow row = RejectedSourceRow(order_.into, values);
    row.id = RejectId(tally_.counts.rejected++);
    row.position = order_.origin;
    row.cause = cause;
    order_.rejections.Add(1);
    Target& target = sessions_.target();
    target.rejects().Add(order_.into.source, row);
    queued_bytes_ += row.stored.size() + cause.size();
    if (queued_bytes_ > kMostQueuedRejectBytes) {
      target.Send();
      queued_bytes_ = 0;
    }
    order_.rejections.RequireRoom(fmt::format(
        "the last is {}: {}", row.key.empty() ? "a row with no key" : "the row with key " + row.key, cause));
  }

  // Before the rows commit, so that a rejected row is never in neither place.
  void StoreRejects() {
    if (tally_.counts.rejected == 0 && tally_.rejects_kept == 0 && !order_.rejections.limits_share()) return;
    tally_.rejects_kept = std::max(tally_.rejects_kept, tally_.counts.rejected);
    sessions_.target().Put(CountsKind(order_.progress.id), PieceName(order_.piece), Stored(tally_.counts));
    CommitNow(sessions_.target());
  }

  Sessions& sessions_;
  const PieceOrder& order_;
  std::vector<Value> nulled_;
  PieceTally& tally_;
  bool is_careful_;
  BulkLoader& loader_;
  std::uint64_t buffered_ = 0;
  std::vector<std::string> originals_;
  std::size_t queued_bytes_ = 0;
};

// Returns false if a careful try may get further.
bool TryPiece(Sessions& sessions, const PieceOrder& order, PieceTally& tally, bool is_careful) {
  try {
    PieceTry(sessions, order, tally, is_careful).Run();
    return true;
  } catch (const LimitExceeded&) {
    throw;
  } catch (const Error& error) {
    const ErrorCode code = error.code();
    const bool is_of_rows = code == ErrorCode::kTargetRefused || code == ErrorCode::kKeyCollision;
    if (code != ErrorCode::kSuperseded && (!is_of_rows || is_careful || !order.can_roll_back)) throw;
    sessions.Drop();
    if (is_of_rows) return false;
    // A receipt that exists was committed by a connection that then broke.
    if (sessions.target().Load(snapshot::ReceiptKind(order.progress.id)).contains(PieceName(order.piece))) return true;
    throw;
  }
}

}  // namespace

std::string CountsKind(const std::string& copy_id) { return "counts of " + copy_id; }

std::string PieceName(std::size_t piece) { return snapshot::ReceiptName(0, piece); }

void CopyPiece(Sessions& sessions, const PieceOrder& order, PieceTally& tally) {
  tally.is_committed =
      TryPiece(sessions, order, tally, /*is_careful=*/false) || TryPiece(sessions, order, tally, /*is_careful=*/true);
}

}  // namespace binlogsync::jobs
