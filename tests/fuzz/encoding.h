#pragma once

#include <memory>

#include "common/model/change.h"
#include "common/model/layout.h"
#include "target/row_encoder.h"

// What a parser lets through is next seen by a target's encoder, so the targets go that far.
namespace binlogsync::fuzz {

// Every column, in order.
Layout PlainLayout(const Table& table);

std::unique_ptr<RowEncoder> PostgresEncoder(const Layout& layout);

// Encodes the images as rows of a table that fits the shape, if there is one. `choice` picks its character set and
// signedness.
void EncodeImages(const TableShape& shape, std::string_view images, std::uint8_t choice);

}  // namespace binlogsync::fuzz
