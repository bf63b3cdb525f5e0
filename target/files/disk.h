#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <string_view>

#include "common/model/file_options.h"

// Files that survive a crash once these calls return. A full disk throws kTargetUnavailable.
namespace binlogsync::files {

// For the failure that errno tells of.
[[noreturn]] void ThrowDiskError(std::string_view action, const std::filesystem::path& path);

class Descriptor {
 public:
  Descriptor(const std::filesystem::path& path, int flags, mode_t mode = 0600);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

mode_t FileMode(FileOptions::Readers readers);

// With its parents. One that exists keeps its permissions.
void MakeDirectory(const std::filesystem::path& path, FileOptions::Readers readers);
void SyncDirectory(const std::filesystem::path& path);

bool Exists(const std::filesystem::path& path);
// The names of its entries; none if it is missing.
std::vector<std::string> ListDirectory(const std::filesystem::path& path);
void RemoveIfPresent(const std::filesystem::path& path);

// Atomic. Throws kTargetConflict if `to` is taken.
void MoveIntoPlace(const std::filesystem::path& from, const std::filesystem::path& to);

// Waits for the reader. Threads do not mix their bytes.
void PrintOut(std::string_view bytes);
void PrintFile(const std::filesystem::path& path);
void AppendFile(const std::filesystem::path& from, const std::filesystem::path& to, FileOptions::Readers readers);

// A file that did not exist. It is removed unless it was finished.
class NewFile {
 public:
  class Sink;

  NewFile(std::filesystem::path path, FileOptions::Readers readers, FileOptions::Compression compression);
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile();

  void Write(std::string_view bytes);
  void Finish();

 private:
  std::filesystem::path path_;
  Descriptor descriptor_;
  std::unique_ptr<Sink> sink_;
};

}  // namespace binlogsync::files
