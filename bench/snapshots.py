"""Copying a table, ending with its primary key."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

import limits
from equality import Contents
from peers import PgChameleon, copy_by_mysql2pgsql, copy_by_mysqldump, copy_by_pgloader, copy_by_pipe
from product import PROGRAMS, Pipeline
from results import Result, Role, Settings, Timing, Work, timed
from servers import Greenplum, MySqlTarget, Postgres, Source, Target, free_port, run
from shapes import Sysbench

PIPE = "`mysql --quick` piped into `psql`"
SomeTarget = TypeVar("SomeTarget", bound=Target)


def copy_by_snapshot(source: Source, target: Target) -> Timing:
    with Pipeline(source, url=target.use_new_database()) as pipeline:
        return pipeline.command("snapshot")


def copy_by_job(source: Source, target: Target) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder) / "job.yaml"
        job.write_text(json.dumps({"source": {"url": source.url}, "target": {"url": target.use_new_database()},
                                   "copy": {"tables": ["sbtest1"]}}))
        return timed("binlogsync", PROGRAMS / "binlogsync", "copy", job)


def copy_by_serve(source: Source, target: Greenplum) -> Timing:
    with Pipeline(source, url=target.use_new_database()) as pipeline:
        listen = f"--listen=127.0.0.1:{free_port()}"
        pipeline.start("binlogsync", "serve", listen)
        run(*target.psql(), input=pipeline.output("serve", listen, "--ddl"))
        start = time.monotonic()
        target.sql("CREATE TABLE sbtest.sbtest1 AS SELECT * FROM sbtest.ext_sbtest1 DISTRIBUTED BY (id)",
                   "ALTER TABLE sbtest.sbtest1 ADD PRIMARY KEY (id)")
        return Timing(time.monotonic() - start)


class Table:
    """sysbench's, of 2M rows."""

    def __init__(self, source: Source, settings: Settings) -> None:
        self.source = source
        self._runs = settings.runs
        self.rows = settings.scaled(2_000_000)
        Sysbench(source, 1, self.rows).run("prepare", "--create_secondary=off")
        self._contents = Contents(source)

    def time(self, copy: Callable[[Source, SomeTarget], Timing], target: SomeTarget, runs: int = 0) -> list[Timing]:
        timings = []
        for _ in range(runs or self._runs):
            timings.append(copy(self.source, target))
            self._contents.require_in(target)
            target.empty()
        return timings


def time_limit(table: Table, target: Postgres) -> list[Timing]:
    copy_by_snapshot(table.source, target)
    halves = [f"SELECT * FROM sbtest.sbtest1 WHERE id {side} {table.rows // 2} ORDER BY id" for side in ("<=", ">")]
    with limits.exported(target, halves) as files:
        target.empty()
        return table.time(lambda _, server: limits.copy_then_add_key(server, files), target)


def copy_by_pg_chameleon(program: Path, source: Source, target: Postgres) -> Timing:
    with PgChameleon(program, source, target) as chameleon:
        return chameleon.copy()


def verify_after_snapshot(source: Source, target: Postgres) -> Timing:
    with Pipeline(source, url=target.use_new_database()) as pipeline:
        pipeline.command("snapshot")
        return pipeline.command("verify")


def snapshot(settings: Settings) -> Iterator[Result]:
    with Source(*PgChameleon.SOURCE_OPTIONS) as source, Postgres() as target:
        table = Table(source, settings)
        work = Work("snapshot", table.rows, "rows")
        yield work.result("binlogsync", Role.PRODUCT, table.time(copy_by_snapshot, target))
        if settings.peers:
            yield work.result(PIPE, Role.PEER, table.time(copy_by_pipe, target))
            with Source(mariadb=True) as mariadb:  # pgloader cannot log in to MySQL 8.4.
                timings = Table(mariadb, settings).time(copy_by_pgloader, target)
            yield work.result("pgloader, tuned, from MariaDB", Role.PEER, timings)
            yield work.result("binary COPY of two ready files", Role.LIMIT, time_limit(table, target))
        if settings.rds_dbsync:
            yield work.result("rds_dbsync", Role.PEER, table.time(partial(copy_by_mysql2pgsql, settings.rds_dbsync), target))
        if settings.pg_chameleon:
            yield work.result("pg_chameleon", Role.PEER,
                              table.time(partial(copy_by_pg_chameleon, settings.pg_chameleon), target, runs=1))

        others: dict[str, Callable[[Source, Postgres], Timing]] = {
            "`binlogsync copy`": copy_by_job,
            "`mysql2pgsql`": partial(copy_by_mysql2pgsql, PROGRAMS / "mysql2pgsql"),
            "`binlogsync verify`": verify_after_snapshot}
        for name, copy in others.items():
            yield Work(name, table.rows, "rows").result("binlogsync", Role.PRODUCT, table.time(copy, target))

        with MySqlTarget() as mysql:
            work.name = "`binlogsync copy` into MySQL"
            yield work.result("binlogsync", Role.PRODUCT, table.time(copy_by_job, mysql))
            if settings.peers:
                yield work.result("`mysqldump` piped into `mysql`", Role.PEER, table.time(copy_by_mysqldump, mysql))


def snapshot_into_greenplum(settings: Settings, target: Greenplum) -> Iterator[Result]:
    with Source() as source:
        table = Table(source, settings)
        work = Work("snapshot into Greenplum", table.rows, "rows")
        yield work.result("binlogsync", Role.PRODUCT, table.time(copy_by_snapshot, target))
        if settings.peers:
            yield work.result(PIPE, Role.PEER, table.time(copy_by_pipe, target))
        work.name = "`binlogsync serve` into Greenplum"
        yield work.result("binlogsync", Role.PRODUCT, table.time(copy_by_serve, target))
