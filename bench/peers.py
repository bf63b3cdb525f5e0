"""The tools that binlogsync is compared with."""

import json
import os
import random
import shlex
import shutil
import signal
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from product import PATIENCE_SECONDS
from results import Timing, timed
from servers import IS_ROOT, MySql, MySqlTarget, Postgres, Source, Word, Workspace, query, run

TRANSACTIONS_PER_COMMIT = 250
CREATE_SBTEST1 = ["CREATE SCHEMA sbtest", "CREATE TABLE sbtest.sbtest1 (id int NOT NULL, k int NOT NULL,"
                                          " c varchar(120) NOT NULL, pad varchar(60) NOT NULL)"]
ADD_SBTEST1_KEY = "ALTER TABLE sbtest.sbtest1 ADD PRIMARY KEY (id)"


class Replica(MySql):
    """MySQL's own replica, from the start of the source's binlog."""

    def __init__(self, source: Source, *options: str) -> None:
        super().__init__(*options)
        self._source = source

    def set_up(self) -> None:
        super().set_up()
        self.sql(f"CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {self._source.port},"
                 " SOURCE_USER = 'cdc', SOURCE_PASSWORD = 'cdc', GET_SOURCE_PUBLIC_KEY = 1")

    def apply_only_until(self, position: tuple[str, int]) -> None:
        """Leaves the replica stopped there, with nothing further fetched."""
        file, offset = position
        self.sql(f"START REPLICA UNTIL SOURCE_LOG_FILE = '{file}', SOURCE_LOG_POS = {offset}")
        self.sql(f"DO SOURCE_POS_WAIT('{file}', {offset}, {PATIENCE_SECONDS})", "STOP REPLICA",
                 f"CHANGE REPLICATION SOURCE TO SOURCE_LOG_FILE = '{file}', SOURCE_LOG_POS = {offset}")

    def drop_secondary_indexes(self) -> None:
        for table, index in self.sql("SELECT DISTINCT table_name, index_name FROM information_schema.statistics"
                                     " WHERE table_schema = 'sbtest' AND index_name <> 'PRIMARY'"):
            self.sql(f"DROP INDEX {index} ON sbtest.{table}")

    def catch_up(self) -> Timing:
        file, offset = self._source.binlog_end()
        start = time.monotonic()
        waited = self.sql("START REPLICA", f"SELECT SOURCE_POS_WAIT('{file}', {offset}, {PATIENCE_SECONDS})")[0][0]
        if waited is None or waited < 0:
            raise RuntimeError(f"the replica stopped:\n{self.log.read_text()[-2000:]}")
        return Timing(time.monotonic() - start)


class PgChameleon(Workspace):
    """Tuned, into a new database. The source needs SOURCE_OPTIONS."""

    SOURCE_OPTIONS = ["--binlog-row-metadata=FULL"]

    def __init__(self, program: Path, source: Source, target: Postgres) -> None:
        super().__init__(signal.SIGINT)
        self._words: list[Word] = [program, "--config", "bench"]
        self._source = source
        self._target = target
        # It refuses to run as root.
        self._options: dict[str, Any] = {"env": {**os.environ, "HOME": str(self.folder)}, "cwd": self.folder,
                                         "user": "nobody" if IS_ROOT else None}

    def set_up(self) -> None:
        self._source.sql("SET sql_log_bin = 0", "GRANT RELOAD ON *.* TO cdc")
        self._target.use_new_database()
        self.database = self._target.database
        if IS_ROOT:
            shutil.chown(self.folder, "nobody")
        run(*self._words, "set_configuration_files", **self._options)
        server = {"host": "127.0.0.1", "charset": "utf8"}
        source = {"type": "mysql", "schema_mappings": {"sbtest": "sbtest"}, "my_server_id": 100, "gtid_enable": False,
                  "db_conn": {**server, "port": self._source.port, "user": "cdc", "password": "cdc", "connect_timeout": 10},
                  "limit_tables": None, "skip_tables": None, "grant_select_to": None, "lock_timeout": "120s",
                  "replica_batch_size": 50000, "replay_max_rows": 50000, "batch_retention": "1 day", "sleep_loop": 0.1,
                  "copy_max_memory": "300M", "copy_mode": "direct", "out_dir": str(self.folder),
                  "on_error_replay": "exit", "on_error_read": "exit"}
        (self.folder / ".pg_chameleon/configuration/bench.yml").write_text(json.dumps({
            "pid_dir": "~/.pg_chameleon/pid/", "log_dir": "~/.pg_chameleon/logs/", "log_dest": "stdout",
            "log_level": "info", "log_days_keep": 1, "rollbar_key": "", "rollbar_env": "", "type_override": None,
            "pg_conn": {**server, "port": self._target.port, "user": "etl", "password": "etl", "database": self.database},
            "sources": {"mysql": source}}))
        run(*self._words, "create_replica_schema", **self._options)
        self._words += ["--source", "mysql"]
        run(*self._words, "add_source", **self._options)

    def copy(self) -> Timing:
        start = time.monotonic()
        run(*self._words, "init_replica", **self._options)
        return Timing(time.monotonic() - start)

    def catch_up(self, is_done_sql: str) -> Timing:
        """It tells no position that is sure to be applied, so the caller's query does."""
        start = time.monotonic()
        self.spawn(*self._words, "start_replica", **self._options)
        while not self._target.sql(is_done_sql)[0][0]:
            if self.processes[0].poll() is not None:
                raise RuntimeError(f"pg_chameleon stopped:\n{self.log.read_text()[-2000:]}")
            time.sleep(0.2)
        return Timing(time.monotonic() - start)


def apply_row_by_row(target: Postgres, tables: int, transactions: int) -> Timing:
    """Makes oltp's changes with one prepared statement and one round trip each, and a commit for every 1,000.

    It reads no binlog, so no tool that applies rows this way can be faster.
    """
    rows = target.sql("SELECT max(id) FROM sbtest.sbtest1")[0][0]
    pick = random.Random(1).randint
    statements = []
    for number in range(1, transactions + 1):
        table, moved = pick(1, tables), pick(1, rows)
        values = f"{pick(1, rows)}, '{number:0119}', '{number:059}'"
        statements += [f"EXECUTE update{table}({pick(1, rows)}, {values})" for _ in range(2)]
        statements += [f"EXECUTE delete{table}({moved})", f"EXECUTE insert{table}({moved}, {values})"]
        if number % TRANSACTIONS_PER_COMMIT == 0:
            statements.append("COMMIT; BEGIN")
    with closing(target.connect()) as connection:
        for table in range(1, tables + 1):
            name = f"sbtest.sbtest{table}"
            query(connection, f"PREPARE update{table} AS UPDATE {name} SET k = $2, c = $3, pad = $4 WHERE id = $1",
                  f"PREPARE delete{table} AS DELETE FROM {name} WHERE id = $1",
                  f"PREPARE insert{table} AS INSERT INTO {name} VALUES ($1, $2, $3, $4)")
        start = time.monotonic()
        query(connection, "BEGIN", *statements, "COMMIT")
        return Timing(time.monotonic() - start)


def timed_pipe(producer: list[Word], consumer: list[Word]) -> Timing:
    script = " | ".join(shlex.join(map(str, words)) for words in (producer, consumer))
    return timed("largest process", "bash", "-o", "pipefail", "-c", script)


def copy_by_pipe(source: Source, target: Postgres) -> Timing:
    target.use_new_database()
    statements = [*CREATE_SBTEST1, "COPY sbtest.sbtest1 FROM STDIN", ADD_SBTEST1_KEY]
    return timed_pipe([*source.client("mysql"), "--quick", "--batch", "--skip-column-names",
                       "--execute=SELECT * FROM sbtest.sbtest1"],
                      [*target.psql(), *(f"--command={statement}" for statement in statements)])


def copy_by_mysqldump(source: Source, target: MySqlTarget) -> Timing:
    target.use_new_database()
    return timed_pipe([*source.client("mysqldump"), "--single-transaction", "sbtest"],
                      [*target.client("mysql"), target.database])


def copy_by_pgloader(source: Source, target: Postgres) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        commands = Path(folder) / "sbtest.load"
        commands.write_text(f"""
            LOAD DATABASE FROM {source.url} INTO {target.use_new_database()}
            WITH workers = 4, concurrency = 2, multiple readers per thread, rows per range = 50000,
                 prefetch rows = 10000, batch rows = 25000;""")
        return timed("pgloader", "pgloader", "--root-dir", folder, commands)


def copy_by_mysql2pgsql(program: Path, source: Source, target: Postgres) -> Timing:
    """rds_dbsync's program of that name, or binlogsync's. Neither makes the table or its key."""
    target.use_new_database()
    with tempfile.TemporaryDirectory() as folder, closing(target.connect()) as connection:
        config = Path(folder) / "my.cfg"
        config.write_text(f'[src.mysql]\nhost = "127.0.0.1"\nport = "{source.port}"\nuser = "cdc"\npassword = "cdc"\n'
                          f'db = "sbtest"\nencodingdir = "share"\nencoding = "utf8"\n'
                          f'[desc.pgsql]\nconnect_string = "host=127.0.0.1 port={target.port} user=etl'
                          f' dbname={target.database}"\n')
        start = time.monotonic()
        query(connection, "SET ROLE etl", *CREATE_SBTEST1)
        peaks = timed("mysql2pgsql", program, "-c", config, "-s", "sbtest").peak_megabytes
        query(connection, ADD_SBTEST1_KEY)
        return Timing(time.monotonic() - start, peaks)
