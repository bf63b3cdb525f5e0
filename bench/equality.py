"""Whether a copy equals the source, by sums that each server computes for itself."""

from contextlib import closing

from servers import MySql, MySqlTarget, Server, Source, query

# How MySQL and PostgreSQL print a type alike, where a cast to text does not.
MOMENT = ("DATE_FORMAT({}, '%Y-%m-%d %H:%i:%s.%f')", "to_char({}, 'YYYY-MM-DD HH24:MI:SS.US')")
PRINTED_AS = {
    "datetime": MOMENT,
    "timestamp": MOMENT,
    "time": ("FLOOR(TIME_TO_SEC({}))", "extract(epoch FROM {})::bigint"),
    "double": ("CAST({} AS DECIMAL(30, 6))", "{}::numeric(30, 6)"),
    "longblob": ("MD5({})", "md5({})"),
}


class Contents:
    """Of `sbtest`, as it is now."""

    def __init__(self, source: Source) -> None:
        self._columns: dict[str, list[tuple[str, str]]] = {}
        for table, column, kind in source.sql("SELECT table_name, column_name, data_type FROM information_schema.columns"
                                              " WHERE table_schema = 'sbtest' ORDER BY ordinal_position"):
            self._columns.setdefault(table, []).append((column, kind))
        self._sums = self._sum(source)
        self.rows = sum(rows for rows, _ in self._sums.values())

    def require_in(self, copy: Server) -> None:
        differing = [table for table, sums in self._sum(copy).items() if sums != self._sums[table]]
        if differing:
            raise RuntimeError(f"the copy of {differing[0]} in {type(copy).__name__} differs from the source")

    def _sum(self, server: Server) -> dict[str, tuple[int, ...]]:
        is_mysql = isinstance(server, MySql)
        schema = server.database if isinstance(server, MySqlTarget) else "sbtest"
        as_text = "CONVERT({} USING utf8mb4)" if is_mysql else "({})::text"
        as_number = "CAST(CONV({}, 16, 10) AS UNSIGNED)" if is_mysql else "('x' || {})::bit(60)::bigint"
        sums = {}
        with closing(server.connect()) as connection:
            query(connection, "SET time_zone = '+00:00'" if is_mysql else "SET TimeZone = 'UTC'")
            for table, columns in self._columns.items():
                printed = (PRINTED_AS.get(kind, ("{}", "{}"))[not is_mysql].format(name) for name, kind in columns)
                values = ", ".join(f"COALESCE({as_text.format(value)}, 'NULL')" for value in printed)
                row_hash = as_number.format(f"LEFT(MD5(CONCAT_WS('|', {values})), 15)")
                sums[table] = query(connection, f"SELECT count(*), sum({row_hash}) FROM {schema}.{table}")[0]
        return sums
