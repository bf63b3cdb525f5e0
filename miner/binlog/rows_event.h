#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/model/change.h"
#include "common/model/value.h"
#include "miner/binlog/compression.h"
#include "miner/binlog/decimal.h"
#include "miner/binlog/event.h"
#include "miner/binlog/table_map.h"

namespace binlogsync::binlog {

struct RowsEvent {
  std::uint64_t table_id = 0;
  RowOperation operation{};
  bool unlogged_cascades = false;
  bool is_compressed = false;
  bool has_value_options = false;  // After images may hold partial JSON.
  std::size_t columns = 0;
  std::string_view logged;        // A bit for each column that the first image of a row has.
  std::string_view logged_after;  // Likewise for the second image of an update.
  std::string_view images;
};

// Empty if the event is of another type.
std::optional<RowsEvent> ParseRowsEvent(const Event& event);

// Turns the binlog's row images into staged ones. It keeps its buffers, so it allocates nothing once it is warm.
class RowDecoder {
 public:
  // Throws kCorruptData, naming the table.
  void AppendImages(const RowsEvent& rows, const TableMap& table, const Format& format, std::string& out);

 private:
  struct Logged {
    std::string_view bitmap;
    std::size_t null_bytes = 0;
  };

  void AppendRows(const RowsEvent& rows, const TableMap& table, std::string& out);
  void AppendImage(Cursor& in, const TableMap& table, const Logged& logged, std::string_view partial, std::string& out);
  // The value dies at the next call.
  Value Read(Cursor& in, Field field, bool is_partial);

  std::uint32_t server_version_ = 0;
  Inflater event_inflater_;
  Inflater column_inflater_;
  DecimalBuffer decimal_{};
  std::string json_;
  std::string json_edit_;
};

}  // namespace binlogsync::binlog
