#include "tests/fuzz/input.h"

#include <stdexcept>

#include "common/model/error.h"
#include "tests/fuzz/targets.h"

namespace binlogsync::fuzz {

Input::Input(std::string_view bytes) {
  if (bytes.empty()) return;
  options_ = static_cast<std::uint8_t>(bytes[0]);
  for (const std::string_view part : Split(bytes.substr(1), kPartMark)) parts_.emplace_back(part.begin(), part.end());
}

std::string Input::Join(std::uint8_t options, const std::vector<std::string>& parts) {
  std::string bytes(1, static_cast<char>(options));
  for (const std::string& part : parts) bytes.append(&part == parts.data() ? "" : kPartMark).append(part);
  return bytes;
}

std::string_view Input::operator[](std::size_t place) const {
  if (place >= parts_.size() || parts_[place].empty()) return "";
  return {parts_[place].data(), parts_[place].size()};
}

std::vector<std::string_view> Split(std::string_view text, std::string_view mark) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(mark)) != std::string_view::npos; text.remove_prefix(end + mark.size())) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

void Require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("broken: ") + promise);
}

bool Target::Accepts(std::string_view bytes) const {
  try {
    run(Input(bytes));
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace binlogsync::fuzz
