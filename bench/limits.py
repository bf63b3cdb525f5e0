"""What PostgreSQL takes for the same writes when the rows lie ready on its own machine."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from peers import ADD_SBTEST1_KEY, CREATE_SBTEST1
from results import Timing
from servers import Postgres, query


@contextmanager
def exported(target: Postgres, queries: list[str]) -> Iterator[list[Path]]:
    """A binary COPY file of each, from the current database."""
    files = [target.folder / f"rows{number}" for number in range(len(queries))]
    target.sql(*(f"COPY ({rows}) TO '{file}' (FORMAT binary)" for rows, file in zip(queries, files)))
    yield files
    for file in files:
        file.unlink()


def load(target: Postgres, table: str, file: Path) -> None:
    target.sql(f"COPY {table} FROM '{file}' (FORMAT binary)")


def copy_then_add_key(target: Postgres, files: list[Path]) -> Timing:
    """With a connection for each file."""
    target.use_new_database()
    start = time.monotonic()
    target.sql(*CREATE_SBTEST1)
    with ThreadPoolExecutor(len(files)) as pool:
        list(pool.map(lambda file: load(target, "sbtest.sbtest1", file), files))
    target.sql(ADD_SBTEST1_KEY)
    return Timing(time.monotonic() - start)


def copy_into_keyed_table(target: Postgres, files: list[Path]) -> Timing:
    start = time.monotonic()
    load(target, "sbtest.sbtest1", files[0])
    return Timing(time.monotonic() - start)


def update_from_temporary_tables(target: Postgres, files: list[Path]) -> Timing:
    """Gives each sysbench table the rows of its file, by one UPDATE of those that differ, in key order."""
    with closing(target.connect()) as connection:
        updates = []
        for number, file in enumerate(files, 1):
            table = f"sbtest.sbtest{number}"
            query(connection, f"CREATE TEMP TABLE after (LIKE {table})", f"COPY after FROM '{file}' (FORMAT binary)",
                  f"CREATE TEMP TABLE changed{number} AS SELECT * FROM after EXCEPT SELECT * FROM {table} ORDER BY id",
                  "DROP TABLE after", f"ANALYZE changed{number}")
            updates.append(f"UPDATE {table} t SET k = s.k, c = s.c, pad = s.pad FROM changed{number} s WHERE t.id = s.id")
        query(connection, "CHECKPOINT", "SET enable_hashjoin = off", "SET enable_mergejoin = off", "SET jit = off")
        start = time.monotonic()
        query(connection, "BEGIN", *updates, "COMMIT")
        return Timing(time.monotonic() - start)
