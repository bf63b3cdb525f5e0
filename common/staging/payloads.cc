#include "common/staging/payloads.h"

#include <fmt/core.h>

#include "common/model/bytes.h"
#include "common/model/cells.h"
#include "common/postgres/binary_copy.h"

namespace binlogsync::staging {

std::string PayloadUnlessLong() {
  return fmt::format("CASE WHEN octet_length(payload) <= {} THEN payload END", kLongPayloadBytes);
}

std::string FetchPayload(postgres::Connection& staging, const postgres::Query& row) {
  postgres::Query slice{fmt::format("SELECT octet_length(payload), substring(payload FROM ${}::integer FOR {}) {}",
                                    row.params.size() + 1, kLongPayloadBytes, row.sql),
                        row.params};
  slice.params.emplace_back(1);
  for (std::string payload;; slice.params.back() = payload.size() + 1) {
    const postgres::Result found = std::move(RunInEpoch(staging, {&slice, 1})[0]);
    if (found.rows() == 0) ThrowSuperseded();
    const auto size = static_cast<std::size_t>(found.Integer(0, 0));
    payload.reserve(size);
    payload += found.Bytes(0, 1);
    if (payload.size() >= size) return payload;
  }
}

Segment FetchSegment(postgres::Connection& staging, std::int64_t chunk, std::int64_t number) {
  return UnpackSegment(number,
                       FetchPayload(staging, {fmt::format("FROM {} WHERE number = $1", ChunkTable(chunk)), {number}}));
}

void CopyRowInto(postgres::Connection& staging, const std::string& table, std::span<const std::string_view> fields) {
  staging.StartCopy(fmt::format("COPY {} FROM STDIN (FORMAT binary)", table));
  std::string heading(postgres::kCopyHeader);
  AppendBigEndian(heading, fields.size(), 2);
  for (const std::string_view field : fields) {
    AppendBigEndian(heading, field.size(), kCellHeaderSize);
    staging.PutCopyData(heading);
    staging.PutCopyData(field);
    heading.clear();
  }
  staging.PutCopyData(postgres::kCopyTrailer);
  staging.EndCopy();
}

std::string BigintField(std::uint64_t number) {
  std::string field;
  AppendBigEndian(field, number, sizeof number);
  return field;
}

}  // namespace binlogsync::staging
