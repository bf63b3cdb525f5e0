#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace YAML {  // NOLINT(readability-identifier-naming)
class Node;
}

namespace binlogsync {

// One value of a YAML file, with what an error needs to point at it. What is wrong with it throws kConfig.
class Setting {
 public:
  using Reader = std::function<void(const Setting&)>;
  using KeyReaders = std::vector<std::pair<std::string_view, Reader>>;

  using Variables = std::map<std::string, std::string>;

  // The whole of a file. `file` is for errors and for relative paths. `variables` go before the environment's.
  static Setting Parse(const std::string& yaml, const std::filesystem::path& file, Variables variables = {});

  // The key that leads to this value.
  [[nodiscard]] const std::string& key() const { return key_; }

  [[nodiscard]] bool is_mapping() const;

  // With each ${NAME} as it stands.
  [[nodiscard]] std::string Written() const;
  // Never empty. Each ${NAME} is replaced by that environment variable, and $${ by ${.
  [[nodiscard]] std::string Text() const;
  // The same, with the variables that stand for the URL's password made safe for that place.
  [[nodiscard]] std::string Url() const;
  [[nodiscard]] bool Flag() const;
  [[nodiscard]] std::uint64_t Number(std::uint64_t least, std::uint64_t most) const;
  // A size such as "16MB", in units of 1024.
  [[nodiscard]] std::uint64_t Bytes(std::string_view least, std::string_view most) const;
  // A time of up to a day, such as "500ms", "2s" or "5min".
  [[nodiscard]] std::chrono::milliseconds Duration() const;
  // Absolute; a relative one starts from the file's folder.
  [[nodiscard]] std::filesystem::path Path() const;
  // A single text counts as a list of one.
  [[nodiscard]] std::vector<std::string> List() const;
  // The values of a list, or the single one.
  [[nodiscard]] std::vector<Setting> Items() const;
  // The place of the value among `words`, whatever its letter case.
  [[nodiscard]] std::size_t Choice(const std::vector<std::string_view>& words) const;

  // The values of a mapping whose keys the user makes up.
  [[nodiscard]] std::vector<Setting> Entries() const;
  // Hands each value of a mapping to the reader of its key.
  void Read(const KeyReaders& readers) const;

  [[noreturn]] void Refuse(std::string_view cause, const std::string& remedy = "") const;
  // Says that the value is not what is `expected`.
  [[noreturn]] void RefuseValue(std::string_view expected, const std::string& remedy = "") const;
  // Says that the key is none of `known`.
  [[noreturn]] void RefuseKey(const std::vector<std::string_view>& known) const;

 private:
  Setting(const YAML::Node& node, std::filesystem::path file);

  [[nodiscard]] Setting Child(const YAML::Node& node, int line) const;
  [[nodiscard]] std::string Expanded(std::string_view text, std::string (*encode)(std::string_view)) const;

  std::shared_ptr<const YAML::Node> node_;
  std::shared_ptr<const Variables> variables_;
  std::filesystem::path file_;
  int line_ = 0;
  std::string key_;
  std::string key_path_;  // "target.url".
};

// Whether all of `text` matches the POSIX extended expression, in any letter case.
bool HasForm(const std::string& text, const std::string& expression);

}  // namespace binlogsync
