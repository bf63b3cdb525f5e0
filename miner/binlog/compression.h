#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

struct z_stream_s;
struct ZSTD_DCtx_s;

namespace binlogsync::binlog {

// Undoes MariaDB's compression. Each result dies at the next call. Throws kCorruptData.
class Inflater {
 public:
  Inflater();

  // The compressed part of a query or rows event.
  std::string_view EventPart(std::string_view compressed);
  // The value of a COMPRESSED column.
  std::string_view ColumnValue(std::string_view stored);

 private:
  std::string_view Inflate(std::string_view sized, std::size_t size_bytes, bool has_wrapper);

  std::unique_ptr<z_stream_s, void (*)(z_stream_s*)> stream_;
  std::string inflated_;
};

// Opens MySQL's compressed transactions, holding about one inner event at a time.
class PayloadReader {
 public:
  PayloadReader();

  // The events have no checksums. Throws kCorruptData and kUnsupportedEvent.
  void ForEachEvent(std::string_view body, const std::function<void(std::string_view)>& visit);

 private:
  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> context_;
  std::string piece_;
};

// Empties a buffer that is used again and again, and frees it if one large value has blown it up.
inline void Recycle(std::string& buffer) {
  constexpr std::size_t kLargestKept = std::size_t{8} << 20;
  if (buffer.capacity() > kLargestKept) std::string().swap(buffer);
  buffer.clear();
}

}  // namespace binlogsync::binlog
