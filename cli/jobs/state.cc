#include "cli/jobs/state.h"

#include "cli/jobs/report.h"
#include "common/model/layout_json.h"

namespace binlogsync::jobs {

BOOST_DESCRIBE_STRUCT(CreatedTable, (), (layout, columns, is_indexed))
BOOST_DESCRIBE_STRUCT(Piece, (), (source, condition))
BOOST_DESCRIBE_STRUCT(Progress, (), (id, pieces, watermarks, shown_watermark, fills_new_table, is_done, left_rows))
BOOST_DESCRIBE_STRUCT(PieceCounts, (), (read, rejected))
BOOST_DESCRIBE_STRUCT(Watermark, (), (value, left_rows))
BOOST_DESCRIBE_STRUCT(Outcome, (),
                      (name, target, status, rows_read, rows_written, rows_rejected, values_substituted, milliseconds,
                       rows_per_second, attempts, watermark, error))
BOOST_DESCRIBE_STRUCT(Report, (), (run_id, job, tables))

template <class Record>
std::string Stored(const Record& record) {
  return ToJson(record);
}

template <class Record>
Record Loaded(const std::string& stored) {
  return FromJson<Record>(stored);
}

template std::string Stored(const CreatedTable&);
template std::string Stored(const Progress&);
template std::string Stored(const PieceCounts&);
template std::string Stored(const Watermark&);
template CreatedTable Loaded(const std::string&);
template Progress Loaded(const std::string&);
template PieceCounts Loaded(const std::string&);
template Watermark Loaded(const std::string&);

std::string ReportAsJson(const Report& report) { return ToJson(report) + "\n"; }

}  // namespace binlogsync::jobs
