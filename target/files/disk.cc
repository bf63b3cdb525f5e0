#include "target/files/disk.h"

#include <bzlib.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <functional>
#include <mutex>
#include <system_error>

#define ZLIB_CONST
#include <zlib.h>

#include "common/model/error.h"

namespace binlogsync::files {
namespace {

namespace fs = std::filesystem;
using Block = std::array<char, std::size_t{64} << 10>;

void WriteAll(int descriptor, std::string_view bytes, const fs::path& path) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {
      pollfd wanted{descriptor, POLLOUT, 0};
      poll(&wanted, 1, -1);
    } else if (errno == EPIPE) {
      // No other code ends a daemon, and a pipe never opens again.
      throw Error(ErrorCode::kConfig, "the reader of standard output has closed it",
                  "run this again with a reader that takes all of the output");
    } else if (errno != EINTR) {
      ThrowDiskError("write to", path);
    }
  }
}

void ReadBlocks(const fs::path& path, const std::function<void(std::string_view)>& visit) {
  const Descriptor file(path, O_RDONLY);
  Block block{};
  for (ssize_t size = 0; (size = read(file.number(), block.data(), block.size())) != 0;) {
    if (size < 0 && errno != EINTR) ThrowDiskError("read", path);
    if (size > 0) visit({block.data(), static_cast<std::size_t>(size)});
  }
}

}  // namespace

void ThrowDiskError(std::string_view action, const fs::path& path) {
  const int number = errno;
  const bool is_full = number == ENOSPC || number == EDQUOT;
  const bool may_pass = is_full || number == EIO || number == EMFILE || number == ENFILE;
  throw Error(may_pass ? ErrorCode::kTargetUnavailable : ErrorCode::kTargetConflict,
              fmt::format("cannot {} {}: {}", action, path.string(), std::generic_category().message(number)),
              is_full ? "free some space there" : "check the path, and that this user may write there");
}

Descriptor::Descriptor(const fs::path& path, int flags, mode_t mode)
    : number_(open(path.c_str(), flags | O_CLOEXEC, mode)) {
  if (number_ < 0) ThrowDiskError("open", path);
}

Descriptor::~Descriptor() { close(number_); }

mode_t FileMode(FileOptions::Readers readers) {
  return std::to_array<mode_t>({0600, 0640, 0644}).at(static_cast<std::size_t>(readers));
}

void MakeDirectory(const fs::path& path, FileOptions::Readers readers) {
  if (Exists(path)) return;
  MakeDirectory(path.parent_path(), readers);
  const mode_t mode = FileMode(readers) | (FileMode(readers) & 0444) >> 2;
  if (mkdir(path.c_str(), mode) != 0 && errno != EEXIST) ThrowDiskError("create", path);
  // Whatever the umask, and with the parent's set-group-ID bit.
  std::error_code unsupported;
  fs::permissions(path, static_cast<fs::perms>(mode), fs::perm_options::add, unsupported);
  SyncDirectory(path.parent_path());
}

void SyncDirectory(const fs::path& path) {
  if (fsync(Descriptor(path, O_RDONLY | O_DIRECTORY).number()) != 0) ThrowDiskError("sync", path);
}

bool Exists(const fs::path& path) {
  struct stat facts {};
  if (lstat(path.c_str(), &facts) == 0) return true;
  if (errno != ENOENT) ThrowDiskError("look at", path);
  return false;
}

std::vector<std::string> ListDirectory(const fs::path& path) {
  std::vector<std::string> names;
  std::error_code failure;
  for (fs::directory_iterator entry(path, failure); !failure && entry != fs::directory_iterator();) {
    names.push_back(entry->path().filename());
    entry.increment(failure);
  }
  errno = failure.value();
  if (failure && errno != ENOENT) ThrowDiskError("list", path);
  return names;
}

void RemoveIfPresent(const fs::path& path) {
  if (unlink(path.c_str()) != 0 && errno != ENOENT) ThrowDiskError("remove", path);
}

void MoveIntoPlace(const fs::path& from, const fs::path& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return;
  const bool lacks_flag = errno == EINVAL || errno == ENOSYS;
  if (errno == EEXIST || (lacks_flag && Exists(to))) {
    throw Error(ErrorCode::kTargetConflict, to.string() + " is in the way of the next file", "move it elsewhere");
  }
  if (!lacks_flag || std::rename(from.c_str(), to.c_str()) != 0) ThrowDiskError("put in place", to);
}

void PrintOut(std::string_view bytes) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  WriteAll(STDOUT_FILENO, bytes, "standard output");
}

void PrintFile(const fs::path& path) { ReadBlocks(path, PrintOut); }

void AppendFile(const fs::path& from, const fs::path& to, FileOptions::Readers readers) {
  const Descriptor file(to, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW, FileMode(readers));
  ReadBlocks(from, [&](std::string_view block) { WriteAll(file.number(), block, to); });
  if (fsync(file.number()) != 0) ThrowDiskError("sync", to);
}

class NewFile::Sink {
 public:
  Sink(int descriptor, fs::path path) : descriptor_(descriptor), path_(std::move(path)) {}
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  virtual void Put(std::string_view bytes, bool /*is_last*/) { WriteAll(descriptor_, bytes, path_); }

 private:
  int descriptor_;
  fs::path path_;
};

namespace {

class GzipSink final : public NewFile::Sink {
 public:
  GzipSink(int descriptor, const fs::path& path) : Sink(descriptor, path) {
    constexpr int kWindowWithGzipFrame = MAX_WBITS + 16;
    if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kWindowWithGzipFrame, 8, Z_DEFAULT_STRATEGY) != Z_OK)
      throw std::bad_alloc();
  }
  ~GzipSink() override { deflateEnd(&stream_); }

  void Put(std::string_view bytes, bool is_last) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = bytes.size();
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(block_.data());
      stream_.avail_out = block_.size();
      deflate(&stream_, is_last ? Z_FINISH : Z_NO_FLUSH);
      Sink::Put({block_.data(), block_.size() - stream_.avail_out}, is_last);
    } while (stream_.avail_out == 0);
  }

 private:
  z_stream stream_{};
  Block block_{};
};

class Bzip2Sink final : public NewFile::Sink {
 public:
  Bzip2Sink(int descriptor, const fs::path& path) : Sink(descriptor, path) {
    constexpr int kBlocksOf600Kb = 6;  // Five megabytes of memory for each file.
    if (BZ2_bzCompressInit(&stream_, kBlocksOf600Kb, 0, 0) != BZ_OK) throw std::bad_alloc();
  }
  ~Bzip2Sink() override { BZ2_bzCompressEnd(&stream_); }

  void Put(std::string_view bytes, bool is_last) override {
    stream_.next_in = const_cast<char*>(bytes.data());  // NOLINT(cppcoreguidelines-pro-type-const-cast): only read.
    stream_.avail_in = bytes.size();
    for (int state = BZ_FINISH_OK; is_last ? state == BZ_FINISH_OK : stream_.avail_in > 0;) {
      stream_.next_out = block_.data();
      stream_.avail_out = block_.size();
      state = BZ2_bzCompress(&stream_, is_last ? BZ_FINISH : BZ_RUN);
      Sink::Put({block_.data(), block_.size() - stream_.avail_out}, is_last);
    }
  }

 private:
  bz_stream stream_{};
  Block block_{};
};

}  // namespace

NewFile::NewFile(fs::path path, FileOptions::Readers readers, FileOptions::Compression compression)
    : path_(std::move(path)), descriptor_(path_, O_WRONLY | O_CREAT | O_EXCL) {
  fchmod(descriptor_.number(), FileMode(readers));
  switch (compression) {
    case FileOptions::Compression::kNone: sink_ = std::make_unique<Sink>(descriptor_.number(), path_); break;
    case FileOptions::Compression::kGzip: sink_ = std::make_unique<GzipSink>(descriptor_.number(), path_); break;
    case FileOptions::Compression::kBzip2: sink_ = std::make_unique<Bzip2Sink>(descriptor_.number(), path_); break;
  }
}

NewFile::~NewFile() {
  if (sink_) unlink(path_.c_str());
}

void NewFile::Write(std::string_view bytes) {
  constexpr std::size_t kMostAtOnce = std::size_t{1} << 30;  // The compressors count in 32 bits.
  for (; !bytes.empty(); bytes.remove_prefix(std::min(bytes.size(), kMostAtOnce))) {
    sink_->Put(bytes.substr(0, kMostAtOnce), /*is_last=*/false);
  }
}

void NewFile::Finish() {
  sink_->Put("", /*is_last=*/true);
  if (fsync(descriptor_.number()) != 0) ThrowDiskError("sync", path_);
  SyncDirectory(path_.parent_path());
  sink_.reset();
}

}  // namespace binlogsync::files
