#include "miner/binlog/compression.h"

#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>

#include "common/model/error.h"
#include "miner/binlog/event.h"

namespace binlogsync::binlog {
namespace {

constexpr std::uint8_t kZlibMethod = 8;
// No deflate stream expands further, so a damaged size is caught before it is allocated.
constexpr std::size_t kMostDeflateRatio = 1032;

void EndInflating(z_stream* stream) {
  inflateEnd(stream);
  delete stream;
}

// Returns what is left: the beginning of an event.
std::string_view VisitWholeEvents(std::string_view events, const std::function<void(std::string_view)>& visit) {
  constexpr std::size_t kSizePlace = 9;
  while (events.size() >= kEventHeaderSize) {
    const std::uint64_t size = Cursor(events.substr(kSizePlace)).LittleEndian(4);
    if (size < kEventHeaderSize) ThrowCorrupt("a compressed transaction holds an event of an impossible size");
    if (size > events.size()) break;
    visit(events.substr(0, size));
    events.remove_prefix(size);
  }
  return events;
}

// Leaves `in` at the payload.
bool ReadIsCompressed(Cursor& in) {
  enum Field { kEnd = 0, kMethod = 2 };
  enum Method { kZstd = 0, kNone = 255 };
  std::uint64_t method = kNone;
  for (std::uint64_t field = ReadPacked(in); field != kEnd; field = ReadPacked(in)) {
    Cursor value(in.Take(ReadPacked(in)));
    if (field == kMethod) method = ReadPacked(value);
  }
  if (method != kZstd && method != kNone) {
    throw Error(ErrorCode::kUnsupportedEvent, fmt::format("a transaction is compressed by unknown method {}", method),
                "upgrade binlogsync");
  }
  return method == kZstd;
}

}  // namespace

Inflater::Inflater() : stream_(new z_stream{}, EndInflating) {
  if (inflateInit(stream_.get()) != Z_OK) throw std::bad_alloc();
}

std::string_view Inflater::EventPart(std::string_view compressed) {
  Cursor in(compressed);
  const std::uint8_t heading = in.Byte();
  if (heading >> 4 != kZlibMethod) ThrowCorrupt("an event is compressed by an unknown method");
  return Inflate(in.rest(), heading & 7, /*has_wrapper=*/true);
}

std::string_view Inflater::ColumnValue(std::string_view stored) {
  if (stored.empty()) return stored;
  Cursor in(stored);
  const std::uint8_t heading = in.Byte();
  if (heading >> 4 == 0) return in.rest();
  if (heading >> 4 != kZlibMethod) ThrowCorrupt("a column is compressed by an unknown method");
  return Inflate(in.rest(), heading & 7, /*has_wrapper=*/(heading & 8) == 0);
}

std::string_view Inflater::Inflate(std::string_view sized, std::size_t size_bytes, bool has_wrapper) {
  Cursor in(sized);
  const std::uint64_t size = in.BigEndian(size_bytes);
  if (size_bytes > 4 || size > kMostDeflateRatio * sized.size()) ThrowCorrupt("compressed data has an impossible size");
  Recycle(inflated_);
  inflated_.resize(size);
  inflateReset2(stream_.get(), has_wrapper ? MAX_WBITS : -MAX_WBITS);
  stream_->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(in.rest().data()));
  stream_->avail_in = static_cast<uInt>(in.rest().size());
  stream_->next_out = reinterpret_cast<Bytef*>(inflated_.data());
  stream_->avail_out = static_cast<uInt>(size);
  if (inflate(stream_.get(), Z_FINISH) != Z_STREAM_END || stream_->avail_out != 0) {
    ThrowCorrupt("compressed data does not inflate");
  }
  return inflated_;
}

PayloadReader::PayloadReader() : context_(ZSTD_createDCtx(), ZSTD_freeDCtx), piece_(ZSTD_DStreamOutSize(), '\0') {
  if (!context_) throw std::bad_alloc();
}

void PayloadReader::Read(std::string_view bytes, bool is_last, const std::function<void(std::string_view)>& visit) {
  Cursor in(bytes);
  if (!is_compressed_) {
    is_compressed_ = ReadIsCompressed(in);
    ZSTD_DCtx_reset(context_.get(), ZSTD_reset_session_only);
  }
  if (*is_compressed_) {
    ZSTD_inBuffer input{in.rest().data(), in.rest().size(), 0};
    for (bool more = true; more;) {
      ZSTD_outBuffer output{piece_.data(), piece_.size(), 0};
      if (ZSTD_isError(ZSTD_decompressStream(context_.get(), &output, &input)) != 0) {
        ThrowCorrupt("a compressed transaction does not decompress");
      }
      Gather({piece_.data(), output.pos}, visit);
      more = input.pos < input.size || output.pos == output.size;
    }
  } else {
    Gather(in.rest(), visit);
  }
  if (!is_last) return;
  is_compressed_.reset();
  if (!unvisited_.empty()) ThrowCorrupt("a compressed transaction ends within an event");
}

void PayloadReader::Gather(std::string_view events, const std::function<void(std::string_view)>& visit) {
  unvisited_ += events;
  const std::size_t visited = unvisited_.size() - VisitWholeEvents(unvisited_, visit).size();
  unvisited_.erase(0, visited);
  if (visited > kLargeBytes) unvisited_.shrink_to_fit();
}

}  // namespace binlogsync::binlog
