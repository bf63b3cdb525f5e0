#include <iostream>

#include "cli/gpfdist/encodings.h"
#include "cli/gpfdist/served_tables.h"
#include "cli/verbs.h"
#include "common/service/log.h"
#include "common/service/retry.h"
#include "snapshot/gpfdist/server.h"

namespace binlogsync::cli {
namespace {

struct ServeFlags {
  bool ddl = false;
  std::string listen;
  std::string port;
  std::vector<std::string> allow;
  std::string encoding;

  void Override(Config::Serve& serve) const {
    if (!listen.empty()) serve.listen = Endpoint::Parse(listen, serve.listen.port);
    if (!port.empty()) serve.listen.port = Endpoint::Parse("host:" + port, 0).port;
    if (!allow.empty()) serve.allow.clear();
    for (const std::string& network : allow) serve.allow.push_back(Network::Parse(network));
    if (!encoding.empty()) serve.encoding = encoding;
  }
};

int Serve(Config config, const ServeFlags& flags, const std::stop_token& stop) {
  flags.Override(config.serve);
  if (!config.serve.encoding.empty()) CharsetOfEncoding(config.serve.encoding);
  if (flags.ddl) {
    PrintExternalTables(config, std::cout);
    return std::cout.flush() ? kExitDone : kExitFailed;
  }
  ServedTables tables(config);
  const gpfdist::Server server(config.serve.listen, config.serve,
                               [&tables](const gpfdist::Request& request) { return tables.Open(request); });
  log::Info("serving {} on {}", config.serve.allow.empty() ? "loopback clients" : "the clients in serve.allow",
            server.endpoint().ToString());
  while (SleepFor(std::chrono::hours(1), stop)) {
  }
  return kExitDone;
}

}  // namespace

Verb ServeVerb() {
  const auto flags = std::make_shared<ServeFlags>();
  return {"serve",
          "Serves the selected tables to Greenplum's external tables, by the gpfdist protocol",
          {{"--ddl", "Only print a CREATE EXTERNAL TABLE for each", &flags->ddl},
           {"--listen", "In place of serve.listen (default: 127.0.0.1:8080)", &flags->listen, "HOST:PORT"},
           {"-p,--port", "In place of that port", &flags->port, "PORT"},
           {"--allow", "In place of serve.allow (default: loopback)", &flags->allow, "NETWORK"},
           {"--encoding", "In place of serve.encoding: the external tables' ENCODING", &flags->encoding, "NAME"}},
          [flags](const Config& config, const std::stop_token& stop) { return Serve(config, *flags, stop); },
          ConfigUse::kReadSource};
}

}  // namespace binlogsync::cli
