#pragma once

#include "common/postgres/connection.h"
#include "target/target.h"

namespace binlogsync::postgres {

// What differs between PostgreSQL and Greenplum for a whole session. What differs by table is in placement.h.
struct Dialect {
  bool is_greenplum = false;
  Batching batching;

  // Rows of (name, value), beyond those that every server gets. Each is set only where the server has it.
  const char* settings = "";

  // A batch probes the key's index once for each of its rows, whatever the statistics say: they are often stale for a
  // table that is filling fast, and a batch must never cost a scan. Plans are made anew, as a table may have grown.
  const char* plan_by_probing = "";
  // For the statements that do have to read a whole table.
  const char* plan_freely = "";

  // The bookkeeping. Parameters are the pipeline, then as many as it takes of kind, name and body.
  const char* create_bookkeeping = "";
  const char* load_records = "";
  const char* insert_record = "";     // Affects no row if the record exists.
  const char* overwrite_record = "";  // Null if that takes an erase and an insert.
  const char* erase_record = "";
  const char* erase_records = "";

  // The pipeline, then the source table.
  const char* forget_altered = "";

  // The pipeline, then the stored revision and the new body. A write affects no row if that is not what is stored.
  const char* load_checkpoint = "";
  const char* first_checkpoint = "";
  const char* next_checkpoint = "";
};

const Dialect& DialectOf(const Connection& connection);

}  // namespace binlogsync::postgres
