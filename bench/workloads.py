"""The workloads. Each yields binlogsync's result and then its peers', and fails if a target differs from the source."""

import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from multiprocessing.connection import Connection

from servers import Greenplum, MySql, Postgres, Server, query, run
from tools import (FASTEST_REPLICA, Binlogsync, Replica, Timing, apply_row_by_row, copy_by_binlogsync, copy_by_pgloader,
                   copy_by_pipe)

COMMITS_PER_SECOND = 200
POLL_SECONDS = 0.0002
ROWS_PER_BULK_TRANSACTION = 1000


@dataclass
class Settings:
    scale: float
    runs: int
    peers: bool
    indexes: bool
    greenplum: int | None = None  # Its port, if it is the target.

    def new_target(self) -> Postgres:
        return Greenplum(self.greenplum) if self.greenplum else Postgres()

    def scaled(self, count: int) -> int:
        return max(round(count * self.scale), 100)


@dataclass
class Result:
    tool: str
    figure: str
    speed: float  # Higher is better; ratios are taken from it.
    peak_megabytes: dict[str, float] = field(default_factory=dict)


def throughput(tool: str, count: int, unit: str, timings: list[Timing]) -> Result:
    seconds = [timing.seconds for timing in timings]
    rate = count / statistics.median(seconds)
    peaks = {name: max(timing.peak_megabytes[name] for timing in timings) for name in timings[0].peak_megabytes}
    return Result(tool, f"{rate:,.0f} {unit}/s ({min(seconds):.2f} to {max(seconds):.2f} s)", rate, peaks)


def require_equal(source: MySql, copy: Server, table_count: int = 1) -> None:
    tables = [f"sbtest.sbtest{number + 1}" for number in range(table_count)]
    if source.checksums(tables) != copy.checksums(tables):
        raise RuntimeError(f"the copy in {type(copy).__name__} differs from the source")


@contextmanager
def new_source(mariadb: bool = False) -> Iterator[MySql]:
    with MySql("--innodb-buffer-pool-size=2G", "--loose-innodb-redo-log-capacity=2G", mariadb=mariadb) as source:
        source.sql("CREATE DATABASE sbtest", "SET sql_log_bin = 0", "CREATE USER cdc IDENTIFIED BY 'cdc'",
                   "GRANT SELECT, SHOW VIEW, LOCK TABLES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO cdc")
        yield source


def sysbench(source: MySql, step: str, tables: int, rows: int, *options: str) -> None:
    run("sysbench", "oltp_write_only", "--db-driver=mysql", f"--mysql-socket={source.socket}", "--mysql-user=root",
        f"--tables={tables}", f"--table-size={rows}", "--threads=4", "--rand-type=uniform", "--rand-seed=1", "--time=0",
        *options, step)


def snapshot(settings: Settings) -> Iterator[Result]:
    rows = settings.scaled(2_000_000)

    def measure(tool: str, copy: Callable[[MySql, Postgres], Timing], source: MySql) -> Result:
        timings = []
        with settings.new_target() as target:
            for _ in range(settings.runs):
                timings.append(copy(source, target))
                require_equal(source, target)
                target.sql("DROP SCHEMA sbtest CASCADE")
        return throughput(tool, rows, "rows", timings)

    with new_source() as source:
        sysbench(source, "prepare", 1, rows, "--create_secondary=off")
        yield measure("binlogsync", copy_by_binlogsync, source)
        if not settings.peers:
            return
        yield measure("`mysql --quick` piped into `psql`", copy_by_pipe, source)
    if settings.greenplum:
        return
    with new_source(mariadb=True) as source:  # pgloader cannot log in to MySQL 8.4.
        sysbench(source, "prepare", 1, rows, "--create_secondary=off")
        yield measure("pgloader, tuned, from MariaDB", copy_by_pgloader, source)


def verify(settings: Settings) -> Iterator[Result]:
    rows = settings.scaled(2_000_000)
    snapshots, verifications = [], []
    with new_source() as source, settings.new_target() as target:
        sysbench(source, "prepare", 1, rows, "--create_secondary=off")
        for _ in range(settings.runs):
            with Binlogsync(source, target) as pipeline:
                snapshots.append(pipeline.command("snapshot"))
                verifications.append(pipeline.command("verify"))
            require_equal(source, target)
            target.sql("DROP SCHEMA sbtest CASCADE")
    yield throughput("binlogsync", rows, "rows", verifications)
    yield throughput("`binlogsync snapshot`", rows, "rows", snapshots)


def catch_up(settings: Settings, source: MySql, tables: int, changes: int,
             write: Callable[[], None]) -> Iterator[Result]:
    """Each run of each tool starts from the source as it is now, and applies the same binlog of `write`."""
    before = source.binlog_end()
    timings = []
    with settings.new_target() as target, ExitStack() as cleanup:
        pipelines = [cleanup.enter_context(Binlogsync(source, target, settings.indexes)) for _ in range(settings.runs)]
        for pipeline in pipelines:
            pipeline.command("run", "--until-caught-up")
        source.sql("SET GLOBAL sync_binlog = 0, GLOBAL innodb_flush_log_at_trx_commit = 2")  # Only saves time.
        write()
        for pipeline in pipelines:
            target.database = pipeline.database
            target.sql("CHECKPOINT")
            with pipeline:  # Stops its daemons before the next run.
                timings.append(pipeline.catch_up())
            require_equal(source, target, tables)
        yield throughput("binlogsync", changes, "changes", timings)
        if settings.peers and settings.greenplum:
            transactions = settings.scaled(5_000)
            timings = [apply_row_by_row(target, tables, transactions) for _ in range(settings.runs)]
            yield throughput("prepared statements, row by row", 4 * transactions, "changes", timings)
    if not settings.peers or settings.greenplum:
        return

    timings = []
    for _ in range(settings.runs):
        with Replica(source, *FASTEST_REPLICA) as replica:
            replica.apply_only_until(before)
            timings.append(replica.catch_up())
            require_equal(source, replica, tables)
    yield throughput("MySQL replica at its fastest", changes, "changes", timings)


def oltp(settings: Settings) -> Iterator[Result]:
    tables, rows, transactions = 4, settings.scaled(250_000), settings.scaled(100_000)
    with new_source() as source:
        sysbench(source, "prepare", tables, rows)
        # A transaction has two updates, a delete and an insert.
        yield from catch_up(settings, source, tables, 4 * transactions,
                            lambda: sysbench(source, "run", tables, rows, f"--events={transactions}"))


def bulk(settings: Settings) -> Iterator[Result]:
    rows = settings.scaled(1_000_000)
    inserts = [f"INSERT INTO sbtest.sbtest1 SELECT * FROM seed.sbtest1 WHERE id > {start}"
               f" ORDER BY id LIMIT {ROWS_PER_BULK_TRANSACTION}" for start in range(0, rows, ROWS_PER_BULK_TRANSACTION)]
    with new_source() as source:

        def write() -> None:
            source.sql(*inserts)

        source.sql("CREATE DATABASE seed")
        sysbench(source, "prepare", 1, rows, "--mysql-db=seed", "--create_secondary=off")
        source.sql("CREATE TABLE sbtest.sbtest1 LIKE seed.sbtest1")
        yield from catch_up(settings, source, 1, rows, write)


def watch_arrivals(copy: Server, first_id: int, count: int, results: Connection) -> None:
    """Says when it is connected, then sends the time at which each row was first seen."""
    connection = copy.connect()
    results.send(None)
    seen: list[float] = []
    while len(seen) < count:
        arrived = (query(connection, "SELECT max(id) FROM sbtest.sbtest1")[0][0] or 0) - first_id + 1
        seen += [time.monotonic()] * (arrived - len(seen))
        time.sleep(POLL_SECONDS)
    results.send(seen)


def commit_to_visible(tool: str, source: MySql, copy: Server, count: int) -> Result:
    """Commits at a fixed rate whatever the delay is, while another process polls the copy."""
    first_id = (source.sql("SELECT max(id) FROM sbtest.sbtest1")[0][0] or 0) + 1
    results, sender = multiprocessing.Pipe(duplex=False)
    multiprocessing.get_context("fork").Process(target=watch_arrivals, args=(copy, first_id, count, sender),
                                                daemon=True).start()
    sender.close()
    results.recv()
    committed = []
    with source.connect() as connection:
        start = time.monotonic()
        for number in range(count):
            time.sleep(max(start + number / COMMITS_PER_SECOND - time.monotonic(), 0))
            query(connection, f"INSERT INTO sbtest.sbtest1 VALUES ({first_id + number}, {number}, 'c', 'pad')")
            committed.append(time.monotonic())
    if not results.poll(60):
        raise RuntimeError(f"{tool} did not deliver every row")
    delays = [1000 * (seen - commit) for seen, commit in zip(results.recv(), committed)]
    require_equal(source, copy)
    percentiles = statistics.quantiles(delays, n=100, method="inclusive")
    median, p99 = percentiles[49], percentiles[98]
    return Result(tool, f"p50 {median:.1f} ms, p99 {p99:.1f} ms", 1 / p99)


def latency(settings: Settings) -> Iterator[Result]:
    count = settings.scaled(10 * COMMITS_PER_SECOND) * settings.runs
    with new_source() as source:
        sysbench(source, "prepare", 1, 1, "--create_secondary=off")
        with Postgres() as target, Binlogsync(source, target) as pipeline:
            pipeline.catch_up()
            result = commit_to_visible("binlogsync", source, target, count)
            result.peak_megabytes = pipeline.peak_megabytes()
        yield result
        if settings.peers:
            with Replica(source) as replica:
                replica.catch_up()
                yield commit_to_visible("MySQL replica, default settings", source, replica, count)


WORKLOADS = {workload.__name__: workload for workload in (oltp, bulk, snapshot, verify, latency)}
GREENPLUM_WORKLOADS = ["oltp", "snapshot"]
