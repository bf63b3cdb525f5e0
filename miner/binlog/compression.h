#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/model/buffers.h"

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

  void ForgetResult() { Recycle(inflated_); }

 private:
  std::string_view Inflate(std::string_view sized, std::size_t size_bytes, bool has_wrapper);

  std::unique_ptr<z_stream_s, void (*)(z_stream_s*)> stream_;
  std::string inflated_;
};

// Opens MySQL's compressed transactions, holding about one inner event at a time.
class PayloadReader {
 public:
  PayloadReader();

  // Takes the next bytes of a transaction's body, and visits the events that they complete, which have no checksums.
  // The first bytes must hold the body's header. Throws kCorruptData and kUnsupportedEvent.
  void Read(std::string_view bytes, bool is_last, const std::function<void(std::string_view)>& visit);

 private:
  void Gather(std::string_view events, const std::function<void(std::string_view)>& visit);

  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> context_;
  std::optional<bool> is_compressed_;  // Empty between transactions.
  std::string piece_;
  std::string unvisited_;
};

}  // namespace binlogsync::binlog
