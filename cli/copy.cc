#include <fstream>
#include <iostream>

#include "cli/import/datax_job.h"
#include "cli/jobs/job_file.h"
#include "cli/jobs/parameters.h"
#include "cli/jobs/run.h"
#include "cli/verbs.h"
#include "common/model/error.h"
#include "common/program/service_account.h"
#include "common/service/deadlines.h"

namespace binlogsync::cli {
namespace {

struct CopyFlags {
  std::string file;
  std::vector<std::string> settings;
  std::vector<std::string> defines;
  bool restarts = false;
  bool as_json = false;
  std::string report_file;
};

int RunCopyJob(const CopyFlags& flags, const std::stop_token& stop) {
  const jobs::Parameters parameters = jobs::ParseParameters(flags.defines, flags.settings);
  ShareServiceCredentials(flags.file);
  const bool is_datax = datax::IsDataxJob(flags.file);
  jobs::Job job = is_datax ? datax::ReadDataxJob(flags.file, parameters, datax::AskingTheServers())
                           : jobs::ReadJobFile(flags.file, parameters);
  log::SetLevel(job.config.log_level);
  deadlines::Set(job.config.timeouts.silence, job.config.timeouts.takeover);
  std::ofstream report_file;
  if (!flags.report_file.empty()) report_file.open(flags.report_file);
  if (!report_file) throw Error(ErrorCode::kConfig, "--report: cannot write " + flags.report_file, "check the path");
  const bool prints_rows = PrintsRows(job);

  // After a failure DataX's users clear the target and run again, so no run may count on an earlier one's rows.
  const jobs::Report report = jobs::RunJob(std::move(job), flags.restarts || is_datax, stop);
  if (flags.as_json || !report.tables.empty()) {
    (prints_rows ? std::cerr : std::cout) << (flags.as_json ? ReportAsJson(report) : ReportAsTable(report));
  }
  if (report_file.is_open() && !(report_file << ReportAsJson(report)).flush()) {
    log::Warning("--report: cannot write {}", flags.report_file);
  }
  if (report.job.is_job_wrong) return kExitUsage;
  return report.job.status == jobs::status::kSucceeded ? kExitDone : kExitFailed;
}

}  // namespace

Verb CopyVerb() {
  const auto flags = std::make_shared<CopyFlags>();
  return {
      .name = "copy",
      .help = "Runs a batch job, which copies tables or queries and needs no binlog",
      .flags = {{"job", "The job, in YAML or in DataX's JSON", &flags->file, "FILE"},
                {"--set", "Give the parameter ${NAME} a value; may be repeated", &flags->settings, "NAME=VALUE"},
                {"-p", "The same as DataX takes it: \"-Dname=value -Dother='two words'\"", &flags->defines, "WORDS"},
                {"--restart", "Forget the job's unfinished runs and its watermarks", &flags->restarts},
                {"--json", "Print the closing report as JSON", &flags->as_json},
                {"--report", "Also write it to a file, as JSON", &flags->report_file, "FILE"}},
      .plain_action = [flags](const std::stop_token& stop) { return RunCopyJob(*flags, stop); }};
}

}  // namespace binlogsync::cli
