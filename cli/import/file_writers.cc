#include <sys/stat.h>

#include "cli/import/writers.h"
#include "common/config/setting.h"

namespace binlogsync::datax {
namespace {

using Existing = FileOptions::Datax::Existing;

// Other users' programs often read what DataX wrote.
FileOptions::Readers ReadersByUmask() {
  const mode_t mask = umask(S_IRWXG | S_IRWXO);
  umask(mask);
  if ((mask & S_IRGRP) != 0) return FileOptions::Readers::kOwner;
  return (mask & S_IROTH) != 0 ? FileOptions::Readers::kGroup : FileOptions::Readers::kAll;
}

FileOptions& UseFiles(const Field& formats, const jobs::Task& all, jobs::Job& job) {
  formats.AllowOnly({"datetimeFormat", "timeFormat", "dateFormat", "extraFormats", "timeZone", "encoding"});
  if (formats["encoding"] && !HasForm(formats["encoding"].Word(), "utf-?8"))
    formats["encoding"].Refuse("is not supported");
  job.config.target.kind = TargetKind::kFiles;
  jobs::Task& task = job.tasks.emplace_back(all);
  task.name = task.target_name = all.sources.front().table.table;
  task.target_schema = "files";
  FileOptions& files = job.config.target.files;
  files.format = FileOptions::Format::kText;
  files.substitutes = true;
  files.null_text = "null";
  files.date_format = formats["dateFormat"].Text("yyyy-MM-dd");
  files.datetime_format = formats["datetimeFormat"].Text("yyyy-MM-dd HH:mm:ss");
  files.datax.emplace(FileOptions::Datax()).time_format = formats["timeFormat"].Text("HH:mm:ss");
  return files;
}

void UseDirectory(const Field& writer, Existing existing, jobs::Job& job) {
  FileOptions& files = job.config.target.files;
  files.directory = (std::filesystem::absolute(writer["path"].Required().Text()) / "").lexically_normal().parent_path();
  files.readers = ReadersByUmask();
  const std::string name = writer["fileName"].Required().Text();
  if (name.find_first_of(std::string_view("/\0", 2)) != std::string::npos || name.size() > 200 ||
      HasForm(name, R"(\.\.?|\.binlogsync)")) {
    writer["fileName"].Refuse("is not the name of a file", "put folders in path");
  }
  job.tasks.front().name = job.tasks.front().target_name = files.datax->file_name = name;
  files.datax->existing = existing;
  // The new files appear, and the old ones go, only once all rows are written.
  if (existing != Existing::kAppend) job.tasks.front().mode = jobs::Mode::kTruncate;
}

void UseSqlFormat(const Field& writer, FileOptions::Datax& datax) {
  datax.sql_table = writer["table"].Required().Text();
  const std::string quote = writer["quoteChar"].Required().Text();
  for (const std::string& name : writer["header"].Required().Texts()) datax.sql_columns.push_back(quote + name + quote);
  datax.rows_per_statement = std::clamp<std::uint64_t>(writer["commitSize"].Count().value_or(2000), 1, UINT32_MAX);
}

}  // namespace

void UseStreamWriter(const Field& writer, const Field& formats, const jobs::Task& all, jobs::Job& job) {
  // It writes UTF-8 whatever `encoding` says.
  writer.AllowOnly({"print", "fieldDelimiter", "path", "fileName", "encoding", "recordNumBeforSleep", "sleepTime"});
  FileOptions& files = UseFiles(formats, all, job);
  files.delimiter = writer["fieldDelimiter"].Text("\t");
  files.datax->one_file = writer["path"] && writer["fileName"];
  files.datax->prints = writer["print"].Flag(true) || files.datax->one_file;
  if (files.datax->one_file) UseDirectory(writer, Existing::kTruncate, job);
}

void UseTextFileWriter(const Field& writer, const Field& formats, const jobs::Task& all, jobs::Job& job) {
  writer.AllowOnly({"path", "fileName", "writeMode", "fieldDelimiter", "lineDelimiter", "encoding", "fileFormat",
                    "header", "dateFormat", "format", "nullFormat", "compress", "byteEncoding", "table", "quoteChar",
                    "commitSize"});
  FileOptions& files = UseFiles(formats, all, job);
  FileOptions::Datax& datax = *files.datax;
  UseDirectory(
      writer, static_cast<Existing>(writer["writeMode"].Required().Choice({"append", "truncate", "nonConflict"})), job);
  using enum FileOptions::Format;
  files.format = std::array{kText, kCsv, kSql}.at(writer["fileFormat"].Choice({"text", "csv", "sql"}));
  files.delimiter = writer["fieldDelimiter"].Text(",");
  if (files.format == kCsv && files.delimiter->empty()) writer["fieldDelimiter"].Refuse("is empty");
  if (writer["lineDelimiter"].Text("\n") != "\n") writer["lineDelimiter"].Refuse("only \\n is supported");
  if (writer["encoding"]) files.encoding = writer["encoding"].Word();
  files.null_text = writer["nullFormat"].Text("null");
  if (writer["compress"]) {
    files.compression = writer["compress"].Choice({"gzip", "bzip2"}) == 0 ? FileOptions::Compression::kGzip
                                                                          : FileOptions::Compression::kBzip2;
  }
  if (const Field pattern = writer[writer["dateFormat"] ? "dateFormat" : "format"]) {
    files.date_format = files.datetime_format = datax.time_format = pattern.Text();
  }
  datax.bytes_as_base64 = writer["byteEncoding"] && writer["byteEncoding"].Choice({"base64"}) == 0;
  if (files.format == kSql) return UseSqlFormat(writer, datax);
  for (const Field& name : writer["header"].Items()) datax.header.push_back(name.Text());
}

}  // namespace binlogsync::datax
