"""Applying a backlog. Each run of each tool starts from the same rows and reads the same binlog."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import limits
from equality import Contents
from peers import PgChameleon, Replica, apply_row_by_row
from product import Pipeline
from results import Result, Role, Settings, Timing, Work
from servers import FASTEST_MYSQL, Greenplum, MySqlTarget, Postgres, Source, Target
from shapes import ORDERS, WIDE, Sysbench

OLTP_TABLES = 4
ROWS_PER_BULK_TRANSACTION = 1000
REPLICA = "MySQL replica at its fastest"


class Copies:
    """A pipeline for each run, stopped with the source's rows as they are now."""

    def __init__(self, cleanup: ExitStack, source: Source, target: Target, runs: int,
                 reach: Callable[[str], str] = str, **options: Any) -> None:
        """`reach` turns the URL of a target database into the one that the pipeline is given."""
        self._target = target
        self._pipelines: dict[str, Pipeline] = {}
        for _ in range(runs):
            pipeline = cleanup.enter_context(Pipeline(source, url=reach(target.use_new_database()), **options))
            pipeline.command("run", "--until-caught-up")
            self._pipelines[target.database] = pipeline

    def each(self, measure: Callable[[Pipeline], Timing], contents: Contents) -> list[Timing]:
        timings = []
        for self._target.database, pipeline in self._pipelines.items():
            self._target.flush()
            with pipeline:
                timings.append(measure(pipeline))
            contents.require_in(self._target)
        return timings


def time_replica(settings: Settings, source: Source, start: tuple[str, int], contents: Contents) -> list[Timing]:
    timings = []
    for _ in range(settings.runs):
        with Replica(source, *FASTEST_MYSQL) as replica:
            replica.apply_only_until(start)
            if not settings.indexes:
                replica.drop_secondary_indexes()
            timings.append(replica.catch_up())
            contents.require_in(replica)
    return timings


def time_limit(copies: Copies, target: Postgres, contents: Contents, tables: int,
               write: Callable[[Postgres, list[Path]], Timing]) -> list[Timing]:
    """Brings the copies to the rows of the target's current database."""
    queries = [f"SELECT * FROM sbtest.sbtest{number + 1} ORDER BY id" for number in range(tables)]
    with limits.exported(target, queries) as files:
        return copies.each(lambda _: write(target, files), contents)


def oltp(settings: Settings) -> Iterator[Result]:
    transactions = settings.scaled(100_000)
    work = Work("oltp catch-up", 4 * transactions, "changes")
    program = settings.pg_chameleon
    with ExitStack() as cleanup:
        source = cleanup.enter_context(Source(*(PgChameleon.SOURCE_OPTIONS if program else [])))
        target, mysql = cleanup.enter_context(Postgres()), cleanup.enter_context(MySqlTarget())
        sysbench = Sysbench(source, OLTP_TABLES, settings.scaled(250_000))
        sysbench.run("prepare")
        source.sql("CREATE TABLE sbtest.finished (id INT PRIMARY KEY)")
        start = source.binlog_end()
        copies_in = partial(Copies, cleanup, source, runs=settings.runs, indexes=settings.indexes)
        ours, ours_in_mysql = copies_in(target), copies_in(mysql)
        spare = copies_in(target) if settings.peers else None
        chameleon = cleanup.enter_context(PgChameleon(program, source, target)) if program else None
        if chameleon:
            chameleon.copy()
        source.flush_seldom()
        sysbench.run("run", f"--events={transactions}")
        source.sql("INSERT INTO sbtest.finished VALUES (1)")
        contents = Contents(source)

        yield work.result("binlogsync", Role.PRODUCT, ours.each(Pipeline.catch_up, contents))
        replica = time_replica(settings, source, start, contents) if settings.peers else []
        if spare:
            yield work.result(REPLICA, Role.PEER, replica)

            def update(server: Postgres, files: list[Path]) -> Timing:
                server.sql("INSERT INTO sbtest.finished VALUES (1)")
                return limits.update_from_temporary_tables(server, files)

            yield work.result("UPDATE from the net changes, ready in a table", Role.LIMIT,
                              time_limit(spare, target, contents, OLTP_TABLES, update))
        if chameleon:
            target.database = chameleon.database
            timing = chameleon.catch_up("SELECT count(*) FROM sbtest.finished")
            chameleon.stop()
            contents.require_in(target)
            yield work.result("pg_chameleon, tuned", Role.PEER, [timing])

        work.name = "oltp catch-up into MySQL"
        yield work.result("binlogsync", Role.PRODUCT, ours_in_mysql.each(Pipeline.catch_up, contents))
        if replica:
            yield work.result(REPLICA, Role.PEER, replica)


def bulk(settings: Settings) -> Iterator[Result]:
    work = Work("bulk-insert catch-up", settings.scaled(1_000_000), "rows")
    with Source() as source, Postgres() as target, ExitStack() as cleanup:
        source.sql("CREATE DATABASE seed")
        Sysbench(source, 1, work.count).run("prepare", "--mysql-db=seed", "--create_secondary=off")
        source.sql("CREATE TABLE sbtest.sbtest1 LIKE seed.sbtest1")
        start = source.binlog_end()
        ours = Copies(cleanup, source, target, settings.runs)
        spare = Copies(cleanup, source, target, settings.runs) if settings.peers else None
        source.flush_seldom()
        source.sql(*(f"INSERT INTO sbtest.sbtest1 SELECT * FROM seed.sbtest1 WHERE id > {last} ORDER BY id"
                     f" LIMIT {ROWS_PER_BULK_TRANSACTION}" for last in range(0, work.count, ROWS_PER_BULK_TRANSACTION)))
        contents = Contents(source)
        yield work.result("binlogsync", Role.PRODUCT, ours.each(Pipeline.catch_up, contents))
        if spare:
            yield work.result(REPLICA, Role.PEER, time_replica(settings, source, start, contents))
            yield work.result("binary COPY of a ready file", Role.LIMIT,
                              time_limit(spare, target, contents, 1, limits.copy_into_keyed_table))


def mixed(settings: Settings) -> Iterator[Result]:
    for shape in (ORDERS, WIDE):
        with Source() as source, Postgres() as target, ExitStack() as cleanup:
            source.flush_seldom()
            shape.fill(source, settings)
            start = source.binlog_end()
            ours = Copies(cleanup, source, target, settings.runs)
            work = Work(f"catch-up: {shape.name}", shape.write(source, settings), "changes")
            contents = Contents(source)
            yield work.result("binlogsync", Role.PRODUCT, ours.each(Pipeline.catch_up, contents))
            if settings.peers:
                yield work.result(REPLICA, Role.PEER, time_replica(settings, source, start, contents))


def oltp_into_greenplum(settings: Settings, target: Greenplum) -> Iterator[Result]:
    transactions = settings.scaled(100_000)
    work = Work("oltp catch-up into Greenplum", 4 * transactions, "changes")
    with Source() as source, ExitStack() as cleanup:
        sysbench = Sysbench(source, OLTP_TABLES, settings.scaled(250_000))
        sysbench.run("prepare")
        ours = Copies(cleanup, source, target, settings.runs, indexes=settings.indexes)
        source.flush_seldom()
        sysbench.run("run", f"--events={transactions}")
        yield work.result("binlogsync", Role.PRODUCT, ours.each(Pipeline.catch_up, Contents(source)))
    if settings.peers:
        work.count = 4 * settings.scaled(5_000)
        yield work.result("prepared statements, row by row", Role.PEER,
                          [apply_row_by_row(target, OLTP_TABLES, work.count // 4) for _ in range(settings.runs)])
