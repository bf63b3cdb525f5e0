#include "common/mysql/client_library.h"

namespace binlogsync::mysql::library {

#ifdef MARIADB_PACKAGE_VERSION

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

#endif

}  // namespace binlogsync::mysql::library
