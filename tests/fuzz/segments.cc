#include <lz4.h>
#include <xxhash.h>

#include <map>

#include "common/staging/segment.h"
#include "tests/fuzz/encoding.h"
#include "tests/fuzz/targets.h"

namespace binlogsync::fuzz {
namespace {

constexpr std::int64_t kSegmentNumber = 7;

// As PackSegment, but with resume points that may be any text.
std::string PackedParts(const Input& input) {
  std::string packed{1, static_cast<char>(input.Has(0x80))};
  AppendSized(packed, input[0]);
  AppendSized(packed, input[1]);
  const auto size = static_cast<int>(input[2].size());
  AppendVarint(packed, size);
  std::string block(LZ4_compressBound(size), '\0');
  block.resize(LZ4_compress_default(input[2].data(), block.data(), size, static_cast<int>(block.size())));
  return packed + block;
}

void ComparePoints(const staging::Segment& segment) {
  const Position& end = segment.end.position;
  Require(end.Includes(end) && !end.ToString().empty(), "a position includes itself");
  static_cast<void>(end.Includes(segment.start.position));
  Require(ResumePoint::Parse(segment.end.Serialize()) == segment.end, "a resume point is stored without loss");
}

}  // namespace

void FuzzSegments(const Input& input) {
  std::string packed = input.size() == 1 ? std::string(input[0]) : PackedParts(input);
  AppendBigEndian(packed, XXH3_64bits_withSeed(packed.data(), packed.size(), kSegmentNumber), 8);
  const staging::Segment segment = staging::UnpackSegment(kSegmentNumber, packed);
  ComparePoints(segment);

  std::map<std::uint32_t, TableShape> shapes;
  staging::ChangeReader reader(segment.records);
  while (const std::optional<Change> change = reader.Next()) {
    if (const auto* start = std::get_if<TransactionStart>(&*change)) {
      static_cast<void>(segment.end.position.Includes(start->id));
    } else if (const auto* shape = std::get_if<TableShape>(&*change)) {
      // The loader indexes arrays with these.
      Require(shape->slot < 1 << 20, "a slot is a small number");
      for (const LoggedColumn& column : shape->columns) Require(column.type <= ColumnType::kVector, "a type is known");
      shapes[shape->slot] = *shape;
    } else if (const auto* rows = std::get_if<RowChanges>(&*change)) {
      Require(rows->operation <= RowOperation::kDelete, "an operation is known");
      EncodeImages(shapes[rows->slot], rows->images, input.options() & 0x7F);
    }
  }
}

}  // namespace binlogsync::fuzz
