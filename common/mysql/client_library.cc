#include "common/mysql/client_library.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <mutex>
#include <utility>

#include "common/model/bytes.h"

#ifdef MARIADB_PACKAGE_VERSION
using uchar = unsigned char;  // NOLINT(readability-identifier-naming): the next header needs it.
#define HAVE_TLS
#include <ma_pvio.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

// The library exports it, and its headers do not declare it.
extern "C" int ma_pvio_register_callback(  // NOLINT(readability-identifier-naming)
    my_bool add, void (*callback)(int is_write, MYSQL* handle, const unsigned char* bytes, std::size_t size));
#endif

namespace binlogsync::mysql::library {

#ifdef MARIADB_PACKAGE_VERSION

namespace {

// Unless it verifies host names, Connector/C logs in to a server that offers no TLS all the same. It then takes the
// link for secure, and gives caching_sha2_password the password in the clear. No option prevents that, so the server's
// greeting is looked at as it is read.
struct GreetingWatch {
  bool needs_tls = false;
  bool is_broken_off = false;
  std::string bytes;
};

thread_local GreetingWatch* greeting_watch = nullptr;

// The protocol's number and the server's version, an id, a salt and a filler, and then the capabilities.
bool OffersTls(std::string_view greeting) {
  constexpr std::size_t kFromVersionEnd = 14;
  const std::size_t version_end = greeting.find('\0', 1);
  if (version_end == std::string_view::npos || greeting.size() < version_end + kFromVersionEnd + 2) return false;
  return (Cursor(greeting.substr(version_end + kFromVersionEnd)).LittleEndian(2) & CLIENT_SSL) != 0;
}

void OnTraffic(int is_write, MYSQL* handle, const unsigned char* bytes, std::size_t size) {
  constexpr std::size_t kHeaderBytes = 4;
  if (greeting_watch == nullptr || is_write != 0 || static_cast<ssize_t>(size) <= 0) return;
  const std::string_view packet = greeting_watch->bytes.append(reinterpret_cast<const char*>(bytes), size);
  if (packet.size() < kHeaderBytes || packet.size() < kHeaderBytes + Cursor(packet).LittleEndian(3)) return;
  GreetingWatch& watch = *std::exchange(greeting_watch, nullptr);
  const std::string_view greeting = packet.substr(kHeaderBytes, Cursor(packet).LittleEndian(3));
  if (OffersTls(greeting)) return;
  if (watch.needs_tls) {
    watch.is_broken_off = !greeting.starts_with('\xFF');  // An error in its place says more.
    shutdown(mysql_get_socket(handle), SHUT_RDWR);
  } else {
    const my_bool off = 0;
    mysql_options(handle, MYSQL_OPT_SSL_ENFORCE, &off);
  }
}

}  // namespace

bool LogInUnlessExposed(TlsMode mode, const std::function<void()>& log_in) {
  static std::once_flag registered;
  std::call_once(registered, ma_pvio_register_callback, 1, OnTraffic);
  GreetingWatch watch{.needs_tls = mode >= TlsMode::kRequired};
  greeting_watch = &watch;
  log_in();
  greeting_watch = nullptr;
  return !watch.is_broken_off;
}

void SetSecurity(MYSQL* handle, TlsMode mode, const std::string& ca) {
  const auto use_tls = static_cast<my_bool>(mode != TlsMode::kDisabled);
  const auto verify = static_cast<my_bool>(mode == TlsMode::kVerifyIdentity);
  mysql_options(handle, MYSQL_OPT_SSL_ENFORCE, &use_tls);
  mysql_options(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
  if (mode != TlsMode::kDisabled && !ca.empty()) mysql_options(handle, MYSQL_OPT_SSL_CA, ca.c_str());
}

int SocketOf(MYSQL* handle) { return mysql_get_socket(handle); }

bool StartDump(MYSQL* handle, const DumpRequest& request, unsigned flags) {
  constexpr auto kDumpByGtid = static_cast<enum_server_command>(30);
  std::string packet;
  const auto append = [&packet](std::uint64_t number, std::size_t size) {
    packet.append(reinterpret_cast<const char*>(&number), size);
  };
  if (request.encoded_gtids) {
    append(flags, 2);
    append(request.server_id, 4);
    append(0, 4);  // The length of a file name.
    append(request.offset, 8);
    append(request.encoded_gtids->size(), 4);
    packet += *request.encoded_gtids;
  } else {
    append(request.offset, 4);
    append(flags, 2);
    append(request.server_id, 4);
    packet += request.file;
  }
  return handle->methods->db_command(handle, request.encoded_gtids ? kDumpByGtid : COM_BINLOG_DUMP, packet.data(),
                                     packet.size(), /*skip_check=*/1, nullptr) == 0;
}

std::string_view ReadDumpPacket(MYSQL* handle) {
  const std::size_t size = mysql_net_read_packet(handle);
  if (static_cast<unsigned>(size) == packet_error) return {};
  return {reinterpret_cast<const char*>(handle->net.read_pos), size};
}

bool CanReceive(MYSQL* handle) {
  if (handle->net.pvio == nullptr) return false;
  const char* tls_library = "";
  mariadb_get_infov(handle, MARIADB_TLS_LIBRARY, &tls_library);
  return handle->net.pvio->ctls == nullptr || std::string_view(tls_library).starts_with("OpenSSL");
}

std::size_t Receive(MYSQL* handle, std::span<char> room) {
  for (pollfd socket{SocketOf(handle), POLLIN, 0};; poll(&socket, 1, -1)) {
    if (const MARIADB_TLS* tls = handle->net.pvio->ctls) {
      auto* const session = static_cast<SSL*>(tls->ssl);
      ERR_clear_error();
      const int size = SSL_read(session, room.data(), static_cast<int>(room.size()));
      if (size > 0) return size;
      const int cause = SSL_get_error(session, size);
      if (cause != SSL_ERROR_WANT_READ && cause != SSL_ERROR_WANT_WRITE) return 0;
      socket.events = cause == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    } else {
      const ssize_t size = recv(socket.fd, room.data(), room.size(), 0);
      if (size >= 0) return size;
      if (errno != EAGAIN && errno != EINTR) return 0;
    }
  }
}

#else

void SetSecurity(MYSQL* handle, TlsMode mode, const std::string& ca) {
  unsigned ssl_mode = SSL_MODE_DISABLED;
  if (mode == TlsMode::kPreferred) ssl_mode = SSL_MODE_PREFERRED;
  if (mode == TlsMode::kRequired) ssl_mode = ca.empty() ? SSL_MODE_REQUIRED : SSL_MODE_VERIFY_CA;
  if (mode == TlsMode::kVerifyIdentity) ssl_mode = SSL_MODE_VERIFY_IDENTITY;
  if (mode != TlsMode::kDisabled && !ca.empty()) mysql_options(handle, MYSQL_OPT_SSL_CA, ca.c_str());
  // This library never turns to the system's certificates by itself.
  if (mode == TlsMode::kVerifyIdentity && ca.empty()) mysql_options(handle, MYSQL_OPT_SSL_CAPATH, "/etc/ssl/certs");
  mysql_options(handle, MYSQL_OPT_SSL_MODE, &ssl_mode);
  // Without TLS, caching_sha2_password needs the server's key whenever its cache is cold.
  const bool ask_for_key = true;
  mysql_options(handle, MYSQL_OPT_GET_SERVER_PUBLIC_KEY, &ask_for_key);
}

// This library refuses such a server by itself.
bool LogInUnlessExposed(TlsMode /*mode*/, const std::function<void()>& log_in) {
  log_in();
  return true;
}

int SocketOf(MYSQL* handle) { return handle->net.fd; }

bool StartDump(MYSQL* handle, const DumpRequest& request, unsigned flags) {
  MYSQL_RPL dump{};
  dump.flags = flags;
  dump.file_name = request.file.c_str();
  dump.start_position = request.offset;
  dump.server_id = request.server_id;
  std::string gtids = request.encoded_gtids.value_or("");
  if (request.encoded_gtids) {
    dump.flags |= MYSQL_RPL_GTID;
    dump.gtid_set_encoded_size = gtids.size();
    dump.gtid_set_arg = gtids.data();
  }
  return mysql_binlog_open(handle, &dump) == 0;
}

std::string_view ReadDumpPacket(MYSQL* handle) {
  MYSQL_RPL dump{};
  if (mysql_binlog_fetch(handle, &dump) != 0) return {};
  return {reinterpret_cast<const char*>(dump.buffer), dump.size};
}

bool CanReceive(MYSQL* /*handle*/) { return false; }

std::size_t Receive(MYSQL* /*handle*/, std::span<char> /*room*/) { return 0; }

#endif

}  // namespace binlogsync::mysql::library
