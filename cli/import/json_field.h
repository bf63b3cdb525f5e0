#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/jobs/job.h"

namespace boost::json {
class value;
}

namespace binlogsync::datax {

// A value in a job file, or the lack of one, with what an error needs to point at it. As in DataX, a number or a flag
// may be written as a string. What is wrong throws kConfig, which never shows a value unless the caller does.
class Field {
 public:
  // The whole file, with each ${name} and $name that has a parameter replaced.
  static Field ReadFile(const std::filesystem::path& file, const jobs::Parameters& parameters);

  // Whether it is anything but absent, null, "", [] or {}.
  explicit operator bool() const;
  [[nodiscard]] const Field& Required() const;

  Field operator[](std::string_view key) const;
  // Refuses the first member that has a value and none of these names.
  void AllowOnly(const std::vector<std::string_view>& keys) const;

  // A single value counts as a list of one.
  [[nodiscard]] std::vector<Field> Items() const;
  // Those that are not blank, trimmed.
  [[nodiscard]] std::vector<std::string> Texts() const;

  // `otherwise` stands for one that is absent or null, but not for an empty one.
  [[nodiscard]] std::string Text(std::string_view otherwise = "") const;
  [[nodiscard]] std::string Word() const;  // Trimmed.
  [[nodiscard]] std::optional<double> Number() const;
  [[nodiscard]] std::optional<std::uint64_t> Count() const;
  [[nodiscard]] bool Flag(bool otherwise) const;
  // The place of its Word among `words`, in any letter case; zero if it has none.
  [[nodiscard]] std::size_t Choice(const std::vector<std::string_view>& words) const;

  [[noreturn]] void Refuse(std::string_view cause, const std::string& remedy = "") const;

 private:
  std::shared_ptr<const boost::json::value> value_;  // Null if it is absent.
  std::string file_;
  std::string path_;  // "job.content[0].reader".
};

}  // namespace binlogsync::datax
