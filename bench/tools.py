"""binlogsync and its peers, behind what the workloads need of them."""

import random
import re
import signal
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from servers import MYSQL_PROGRAMS, MySql, Postgres, Word, Workspace, query, run

PROGRAMS = Path(__file__).resolve().parent.parent / "build/bin"
DAEMONS = ["binlog_miner", "binlog_loader"]
FASTEST_REPLICA = ["--skip-log-bin", "--innodb-flush-log-at-trx-commit=2", "--innodb-log-writer-threads=OFF",
                   "--innodb-redo-log-capacity=2G", "--innodb-buffer-pool-size=2G"]
PATIENCE_SECONDS = 3600
TRANSACTIONS_PER_COMMIT = 250


@dataclass
class Timing:
    seconds: float
    peak_megabytes: dict[str, float] = field(default_factory=dict)


def timed(name: str, *words: Word) -> Timing:
    """Runs a command to its end. The peak is that of its largest process."""
    with tempfile.NamedTemporaryFile("r") as report:
        start = time.monotonic()
        run("/usr/bin/time", "--format=%M", f"--output={report.name}", *words)
        return Timing(time.monotonic() - start, {name: int(report.read()) / 1024})


class Binlogsync(Workspace):
    """A pipeline from `sbtest` into a new target database, with default settings and so with a private staging."""

    def __init__(self, source: MySql, target: Postgres, indexes: bool = False) -> None:
        super().__init__(signal.SIGTERM)
        self._config = self.folder / "binlogsync.yaml"
        self._config.write_text(f"state_directory: state\n"
                                f"source: {{url: 'mysql://cdc:cdc@127.0.0.1:{source.port}/sbtest'}}\n"
                                f"target: {{url: '{target.use_new_database()}', indexes: {indexes}}}\n")
        self.database = target.database

    def command(self, *words: str) -> Timing:
        return timed("binlogsync", PROGRAMS / "binlogsync", *words, "-c", self._config)

    def catch_up(self) -> Timing:
        """Starts the daemons, and leaves them running."""
        start = time.monotonic()
        for daemon in DAEMONS:
            self.spawn(PROGRAMS / daemon, "-c", self._config)
        try:
            self.command("wait", "--timeout", str(PATIENCE_SECONDS))
        except RuntimeError as error:
            error.add_note(self.log.read_text()[-2000:])
            raise
        return Timing(time.monotonic() - start, self.peak_megabytes())

    def peak_megabytes(self) -> dict[str, float]:
        statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in self.processes)
        return {name: int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024 for name, status in zip(DAEMONS, statuses)}


class Replica(MySql):
    """MySQL's own replica, from the start of the source's binlog."""

    def __init__(self, source: MySql, *options: str) -> None:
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

    def catch_up(self) -> Timing:
        file, offset = self._source.binlog_end()
        start = time.monotonic()
        waited = self.sql("START REPLICA", f"SELECT SOURCE_POS_WAIT('{file}', {offset}, {PATIENCE_SECONDS})")[0][0]
        if waited is None or waited < 0:
            raise RuntimeError(f"the replica stopped:\n{self.log.read_text()[-2000:]}")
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


def copy_by_binlogsync(source: MySql, target: Postgres) -> Timing:
    with Binlogsync(source, target) as pipeline:
        return pipeline.command("snapshot")


def copy_by_pipe(source: MySql, target: Postgres) -> Timing:
    script = """ "$1" --no-defaults --user=root --host=127.0.0.1 --port="$2" --quick --batch --skip-column-names \
                     --execute='SELECT * FROM sbtest.sbtest1' |
                 "$3" --no-psqlrc --set=ON_ERROR_STOP=1 "$4" -c 'CREATE SCHEMA sbtest' \
                     -c 'CREATE TABLE sbtest.sbtest1 (id int NOT NULL, k int NOT NULL,
                                                      c varchar(120) NOT NULL, pad varchar(60) NOT NULL)' \
                     -c 'COPY sbtest.sbtest1 FROM STDIN' -c 'ALTER TABLE sbtest.sbtest1 ADD PRIMARY KEY (id)' """
    return timed("largest process", "bash", "-o", "pipefail", "-c", script, "pipe", MYSQL_PROGRAMS / "mysql",
                 str(source.port), target.programs / "psql", target.use_new_database())


def copy_by_pgloader(source: MySql, target: Postgres) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        commands = Path(folder) / "sbtest.load"
        commands.write_text(f"""
            LOAD DATABASE FROM mysql://cdc:cdc@127.0.0.1:{source.port}/sbtest INTO {target.use_new_database()}
            WITH workers = 4, concurrency = 2, multiple readers per thread, rows per range = 50000,
                 prefetch rows = 10000, batch rows = 25000;""")
        return timed("pgloader", "pgloader", "--root-dir", folder, commands)
