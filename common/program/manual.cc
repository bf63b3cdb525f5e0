#include "common/program/manual.h"

#include <fmt/core.h>

namespace binlogsync {
namespace {

constexpr std::string_view kLastSections = R"(.SH FILES
.TP
.I /etc/binlogsync/binlogsync.yaml
The config of binlog_miner.service and binlog_loader.service. It needs only two URLs:
.IP
.EX
source:
  url: mysql://cdc:secret@db1:3306/shop
target:
  url: postgresql://etl@warehouse/dw
.EE
.TP
.I /etc/binlogsync/NAME.yaml
The config of binlog_miner@NAME.service and binlog_loader@NAME.service.
.TP
.I /var/lib/binlogsync
The private staging of each config that has no staging.url.
.SH EXIT STATUS
0 when done, 1 on a failure, 2 for wrong usage or config.
.SH SEE ALSO
.BR binlogsync (1),
.BR binlog_miner (1),
.BR binlog_loader (1),
.BR binlog_staging (1),
.BR mysql2pgsql (1),
and the manual in share/doc/binlogsync, which describes every config key.
)";

std::string Roff(std::string_view text) {
  std::string escaped = text.starts_with('.') || text.starts_with('\'') ? "\\&" : "";
  for (const char character : text) {
    switch (character) {
      case '\\': escaped += "\\e"; break;
      case '-': escaped += "\\-"; break;
      case '`': escaped += "\\(ga"; break;
      case '\n': escaped += "\n\\&"; break;
      default: escaped += character;
    }
  }
  return escaped;
}

std::string FlagUsage(const Flag& flag) {
  const std::string value = fmt::format("\\fI{}\\fR", Roff(flag.value_name.empty() ? flag.name : flag.value_name));
  if (!flag.name.starts_with('-')) {
    return value + (std::holds_alternative<std::vector<std::string>*>(flag.value) ? "..." : "");
  }
  return fmt::format("\\fB{}\\fR{}", Roff(flag.name), flag.value_name.empty() ? "" : " " + value);
}

std::string VerbUsage(const Verb& verb) {
  std::string usage = fmt::format("\\fB{}\\fR", Roff(verb.name));
  for (const Flag& flag : verb.flags) {
    const bool is_optional = flag.name.starts_with('-') || flag.is_optional;
    usage += is_optional ? " [" + FlagUsage(flag) + "]" : " " + FlagUsage(flag);
  }
  return usage;
}

std::string FlagList(const Verb& verb) {
  std::string list;
  for (const Flag& flag : verb.flags) list += fmt::format(".TP\n{}\n{}\n", FlagUsage(flag), Roff(flag.help));
  return list;
}

}  // namespace

std::string ManPage(const Verb& program, const std::vector<const Verb*>& verbs, const std::string& version) {
  std::string page = fmt::format(".TH {0} 1 \"\" \"binlogsync {1}\"\n.nh\n.ad l\n.SH NAME\n{0} \\- {2}\n", program.name,
                                 version, Roff(program.help));
  page += fmt::format(".SH SYNOPSIS\n{}{}\n", VerbUsage(program), verbs.empty() ? "" : " \\fICOMMAND\\fR");
  if (!verbs.empty()) page += ".SH COMMANDS\n";
  for (const Verb* verb : verbs) {
    page += fmt::format(".TP\n{}\n{}\n.RS\n{}.RE\n", VerbUsage(*verb), Roff(verb->help), FlagList(*verb));
  }
  return fmt::format("{}.SH OPTIONS\n{}{}", page, FlagList(program), kLastSections);
}

}  // namespace binlogsync
