#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "common/staging/segment.h"
#include "common/staging/tables.h"

// Long payloads go to and from the server in pieces. libpq would hold one whole once more to send it and twice more
// to receive it, in buffers that never shrink.
namespace binlogsync::staging {

inline constexpr std::size_t kLongPayloadBytes = std::size_t{4} << 20;

// SQL that selects the column `payload`, or NULL if it is long.
std::string PayloadUnlessLong();

// Of the one row that `row`, a FROM clause with its condition, finds. Throws kSuperseded if there is none.
std::string FetchPayload(postgres::Connection& staging, const postgres::Query& row);

Segment FetchSegment(postgres::Connection& staging, std::int64_t chunk, std::int64_t number);

// Adds a row by COPY. The fields are in their binary form.
void CopyRowInto(postgres::Connection& staging, const std::string& table, std::span<const std::string_view> fields);

std::string BigintField(std::uint64_t number);

}  // namespace binlogsync::staging
