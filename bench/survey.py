"""Less usual tables and targets, each beside the plain case by its time for a byte."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import shapes
from catch_up import Copies
from distance import Distance
from equality import Contents
from product import Pipeline
from results import Result, Role, Settings, Timing, Work
from servers import MySqlTarget, Postgres, Source, Target
from shapes import Shape

FLAGGED_ABOVE = 3
SNAPSHOT_ROWS = 500_000


class Survey:
    """The first case is the plain one."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._plain: float | None = None

    def result(self, name: str, size: int, timings: list[Timing]) -> Result:
        result = Work(f"{self._title}: {name}", size // 1000, "kB").result("binlogsync", Role.PRODUCT, timings)
        self._plain = self._plain or result.speed
        cost = self._plain / result.speed
        result.figure += f", {cost:.1f}x the plain time per byte" + (" **(slow)**" if cost > FLAGGED_ABOVE else "")
        return result


def as_odbc(url: str) -> str:
    port, database = url.rsplit(":", 1)[1].split("/")
    return f"odbc:DRIVER=PostgreSQL Unicode;SERVER=127.0.0.1;PORT={port};DATABASE={database};UID=etl"


def streams(settings: Settings) -> Iterator[Result]:
    """Bytes are those of the binlog."""
    survey = Survey("catch-up")
    with Source() as source, Postgres() as postgres, MySqlTarget() as mysql, Distance(postgres.port) as distance:
        source.flush_seldom()

        def measure(shape: Shape, ways: dict[str, dict[str, Any]]) -> Iterator[Result]:
            shape.fill(source, settings)
            with ExitStack() as cleanup:
                copies = {name: Copies(cleanup, source, way.pop("target", postgres), 1, **way) for name, way in ways.items()}
                before = source.binlog_bytes()
                shape.write(source, settings)
                size, contents = source.binlog_bytes() - before, Contents(source)
                for name, copy in copies.items():
                    yield survey.result(name, size, copy.each(Pipeline.catch_up, contents))

        yield from measure(shapes.PLAIN, {
            "plain": {},
            "target 20 ms away": {"reach": lambda url: url.replace(f":{postgres.port}/", f":{distance.port}/")},
            "into MySQL": {"target": mysql},
            "into PostgreSQL by ODBC": {"reach": as_odbc}})
        for shape in (shapes.KEYLESS, shapes.CASCADES, shapes.MINIMAL, shapes.GBK, shapes.BLOBS, shapes.HOT_ROW,
                      shapes.SMALL_TABLES, shapes.INDEXED):
            yield from measure(shape, {shape.name: {"indexes": shape is shapes.INDEXED}})


def copies(settings: Settings) -> Iterator[Result]:
    """Bytes are those that the source sends."""
    survey = Survey("snapshot")
    with Source() as source, Postgres() as postgres, MySqlTarget() as mysql:
        source.flush_seldom()

        def sent() -> int:
            return int(source.sql("SHOW GLOBAL STATUS LIKE 'Bytes_sent'")[0][1])

        def measure(name: str, contents: Contents, target: Target, reach: Callable[[str], str] = str,
                    **options: Any) -> Result:
            before = sent()
            with Pipeline(source, url=reach(target.use_new_database()), **options) as pipeline:
                timing = pipeline.command("snapshot")
            size = sent() - before
            contents.require_in(target)
            target.empty()
            return survey.result(name, size, [timing])

        larger = [replace(shape, rows=SNAPSHOT_ROWS) for shape in (
            shapes.PLAIN, shapes.SPARSE_KEY, shapes.TEXT_KEY, shapes.COMPOSITE_KEY, shapes.KEYLESS, shapes.GBK,
            shapes.INDEXED)]
        for shape in (*larger, shapes.ORDERS, shapes.BLOBS, shapes.SMALL_TABLES):
            shape.fill(source, settings)
            contents = Contents(source)
            yield measure(shape.name, contents, postgres, indexes=shape.name == shapes.INDEXED.name)
            if shape.name == shapes.PLAIN.name:
                yield measure("into MySQL", contents, mysql)
                yield measure("into PostgreSQL by ODBC", contents, postgres, as_odbc)
