"""A pipeline that keeps up: its delay, what it costs when idle, and how soon it resumes."""

import multiprocessing
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from multiprocessing.connection import Connection

from equality import Contents
from peers import Replica
from product import Pipeline
from results import Result, Role, Settings
from servers import Postgres, Server, Source, query
from shapes import Sysbench

COMMITS_PER_SECOND = 200
POLL_SECONDS = 0.0002
IDLE_SECONDS = 10
LAST_ID = "SELECT max(id) FROM sbtest.sbtest1"


def insert(number: int) -> str:
    return f"INSERT INTO sbtest.sbtest1 VALUES ({number}, {number}, 'c', 'pad')"


def watch_arrivals(copy: Server, first_id: int, count: int, results: Connection) -> None:
    """Says when it is connected, then sends the time at which each row was first seen."""
    connection = copy.connect()
    results.send(None)
    seen: list[float] = []
    while len(seen) < count:
        arrived = query(connection, LAST_ID)[0][0] - first_id + 1
        seen += [time.monotonic()] * (arrived - len(seen))
        time.sleep(POLL_SECONDS)
    results.send(seen)


def commit_to_visible(tool: str, role: Role, source: Source, copy: Server, count: int) -> Result:
    """Commits at a fixed rate whatever the delay is, while another process polls the copy."""
    first_id = source.sql(LAST_ID)[0][0] + 1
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
            query(connection, insert(first_id + number))
            committed.append(time.monotonic())
    if not results.poll(60):
        raise RuntimeError(f"{tool} did not deliver every row")
    delays = [1000 * (seen - commit) for seen, commit in zip(results.recv(), committed)]
    Contents(source).require_in(copy)
    percentiles = statistics.quantiles(delays, n=100, method="inclusive")
    median, p99 = percentiles[49], percentiles[98]
    return Result("commit to visible", tool, role, f"p50 {median:.1f} ms, p99 {p99:.1f} ms", 1 / p99)


def idle_cpu(pipeline: Pipeline) -> Result:
    before = pipeline.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    shares = {name: (seconds - before[name]) / IDLE_SECONDS for name, seconds in pipeline.cpu_seconds().items()}
    figure = ", ".join(f"{name} {share:.2%}" for name, share in shares.items())
    return Result("idle CPU", "binlogsync", Role.PRODUCT, figure, 1 / sum(shares.values()))


def time_resuming(pipeline: Pipeline, source: Source, target: Postgres) -> float:
    """From starting both daemons, and with them the private staging, to seeing a row that was written meanwhile."""
    pipeline.stop()
    number = source.sql(LAST_ID)[0][0] + 1
    source.sql(insert(number))
    with closing(target.connect()) as connection:
        start = time.monotonic()
        pipeline.start_daemons()
        while query(connection, LAST_ID)[0][0] < number:
            if time.monotonic() - start > 60:
                raise RuntimeError(f"binlogsync did not resume:\n{pipeline.log.read_text()[-2000:]}")
            time.sleep(0.002)
        return time.monotonic() - start


def latency(settings: Settings) -> Iterator[Result]:
    count = settings.scaled(5 * COMMITS_PER_SECOND) * settings.runs
    with Source() as source, Postgres() as target, Pipeline(source, url=target.use_new_database()) as pipeline:
        Sysbench(source, 1, 1).run("prepare", "--create_secondary=off")
        pipeline.catch_up()
        result = commit_to_visible("binlogsync", Role.PRODUCT, source, target, count)
        result.peak_megabytes = pipeline.peak_megabytes()
        yield result
        idle = idle_cpu(pipeline)
        resumed = statistics.median(time_resuming(pipeline, source, target) for _ in range(settings.runs))
        pipeline.stop()
        if settings.peers:
            with Replica(source) as replica:
                replica.catch_up()
                yield commit_to_visible("MySQL replica, default settings", Role.PEER, source, replica, count)
        yield idle
        yield Result("start to first applied change", "binlogsync", Role.PRODUCT, f"{resumed:.2f} s", 1 / resumed)
