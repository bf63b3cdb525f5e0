"""Tables of many kinds, and the changes that are made to them."""

from dataclasses import dataclass, replace

from results import Settings
from servers import Source, run

ROWS_PER_FILL = 100_000


@dataclass
class Sysbench:
    """oltp_write_only, whose transaction has two updates, a delete and an insert."""

    source: Source
    tables: int
    rows: int

    def run(self, step: str, *options: str) -> None:
        run("sysbench", "oltp_write_only", "--db-driver=mysql", f"--mysql-socket={self.source.socket}",
            "--mysql-user=root", f"--tables={self.tables}", f"--table-size={self.rows}", "--threads=4",
            "--rand-type=uniform", "--rand-seed=1", "--time=0", *options, step)


@dataclass
class Shape:
    """A table `t`. In `values` and `key`, `@n` is a row's number and `@v` varies from write to write."""

    name: str
    columns: str
    values: str
    key: str = "id = @n"
    # Two updates. A transaction makes both, then deletes a row and inserts it anew.
    changes: tuple[str, str] = ("k = k + 1", "c = REPEAT(MD5(@v), 3)")
    rows: int = 200_000
    transactions: int = 25_000
    tables: int = 1
    session: str = "DO 0"
    rows_changed: int | None = None  # If only the first few are.
    child: str = ""  # The columns of a table whose rows cascade from `t`, two from each.

    def _expand(self, text: str, number: str, variation: str = "v") -> str:
        return text.replace("@n", number).replace("@v", variation)

    def fill(self, source: Source, settings: Settings) -> None:
        rows = settings.scaled(self.rows)
        statements = ["DROP DATABASE sbtest", "CREATE DATABASE sbtest", "USE sbtest",
                      f"SET cte_max_recursion_depth = {ROWS_PER_FILL}"]
        for table in self._names(settings):
            statements.append(f"CREATE TABLE {table} ({self.columns})")
            for first in range(1, rows + 1, ROWS_PER_FILL):
                statements.append(f"INSERT INTO {table} WITH RECURSIVE numbers (n) AS (SELECT {first} UNION ALL SELECT n + 1"
                                  f" FROM numbers WHERE n < {min(rows, first + ROWS_PER_FILL - 1)})"
                                  f" SELECT {self._expand(self.values, 'n', 'n')} FROM numbers")
        if self.child:
            statements += [f"CREATE TABLE child ({self.child})",
                           *(f"INSERT INTO child SELECT 2 * id + {half}, id, c FROM t" for half in (0, 1))]
        source.sql(*statements)

    def write(self, source: Source, settings: Settings) -> int:
        """Returns the number of changes."""
        names = self._names(settings)
        rows = self.rows_changed or settings.scaled(self.rows)
        transactions = settings.scaled(self.transactions)
        pick = f"SET n = 1 + CONV(LEFT(MD5(CONCAT(v, '{{}}')), 8), 16, 10) % {rows};"
        key = self._expand(self.key, "n")

        def body(table: str) -> str:
            updates = (f"{pick.format(salt)} UPDATE {table} SET {self._expand(change, 'n')} WHERE {key};"
                       for salt, change in enumerate(self.changes))
            return (f"START TRANSACTION; {' '.join(updates)} {pick.format('gone')} DELETE FROM {table} WHERE {key};"
                    f" INSERT INTO {table} VALUES ({self._expand(self.values, 'n')}); COMMIT; SET v = v + 1;")

        rounds = max(transactions // len(names), 1)
        source.sql("USE sbtest", "SET sql_log_bin = 0",
                   f"CREATE PROCEDURE write_all() BEGIN DECLARE n BIGINT; DECLARE v BIGINT DEFAULT 10000000;"
                   f" WHILE v < 10000000 + {rounds * len(names)} DO {' '.join(map(body, names))} END WHILE; END",
                   "SET sql_log_bin = 1", self.session, "CALL write_all()")
        return 4 * rounds * len(names)

    def _names(self, settings: Settings) -> list[str]:
        return ["t"] if self.tables == 1 else [f"t{number}" for number in range(settings.scaled(self.tables))]


PAYLOAD = "k INT NOT NULL, c VARCHAR(120) NOT NULL, pad VARCHAR(60) NOT NULL"
PAYLOAD_VALUES = "@v % 1000, CONCAT(MD5(@v), SHA2(@v, 256)), SHA1(@v)"
PLAIN = Shape("plain", f"id INT PRIMARY KEY, {PAYLOAD}", f"@n, {PAYLOAD_VALUES}")

ORDERS = Shape(
    "text and composite keys, DECIMAL, JSON, temporal",
    "region VARCHAR(8), order_no VARCHAR(24), line SMALLINT, price DECIMAL(14, 4), weight DOUBLE, details JSON,"
    " state ENUM('new', 'paid', 'sent'), due DATE, opens TIME, placed DATETIME(6), changed TIMESTAMP(3) NULL,"
    " note VARCHAR(200), PRIMARY KEY (region, order_no, line)",
    "CONCAT('r', @n % 7), CONCAT('SO-', LEFT(MD5(@n DIV 3), 16)), @n % 3, @v / 7, @v / 8,"
    " JSON_OBJECT('sku', MD5(@v), 'count', @v % 9, 'tags', JSON_ARRAY('é', @v % 5)), 1 + @v % 3,"
    " '2020-01-01' + INTERVAL @v % 3000 DAY, SEC_TO_TIME(@v % 86400), '2020-01-01' + INTERVAL @v * 1001 MICROSECOND,"
    " '2024-01-01' + INTERVAL @v SECOND, IF(@v % 4 = 0, NULL, CONCAT('Grüße ', SHA1(@v)))",
    key="region = CONCAT('r', @n % 7) AND order_no = CONCAT('SO-', LEFT(MD5(@n DIV 3), 16)) AND line = @n % 3",
    changes=("price = price + 1, changed = '2025-01-01' + INTERVAL @v SECOND",
             "details = JSON_SET(details, '$.count', @v)"),
    transactions=50_000)

WIDE_KINDS = [("INT", "@v + {}"), ("VARCHAR(40)", "LEFT(MD5(@v + {}), 20)"), ("DECIMAL(12, 2)", "@v / 4 + {}"),
              ("DATETIME", "'2020-01-01' + INTERVAL @v + {} SECOND")]
WIDE = Shape("80 columns",
             f"id BIGINT PRIMARY KEY, {PAYLOAD}, " + ", ".join(f"f{n} {WIDE_KINDS[n % 4][0]}" for n in range(76)),
             f"@n, {PAYLOAD_VALUES}, " + ", ".join(WIDE_KINDS[n % 4][1].format(n) for n in range(76)), rows=100_000)

# The index only lets the source find its rows.
KEYLESS = replace(PLAIN, name="no key", columns=f"id INT, {PAYLOAD}, KEY (id)")
CASCADES = replace(PLAIN, name="cascades", child="id INT PRIMARY KEY, parent INT, c VARCHAR(120),"
                                                 " FOREIGN KEY (parent) REFERENCES t (id) ON DELETE CASCADE")
MINIMAL = replace(PLAIN, name="MINIMAL images", session="SET binlog_row_image = MINIMAL")
GBK = Shape("GBK text", "id INT PRIMARY KEY, k INT, c VARCHAR(120) CHARSET gbk, pad VARCHAR(60) CHARSET gbk",
            "@n, @v % 1000, CONCAT(REPEAT('把每一行同步到数据仓库', 4), @v), CONCAT('订单编号与客户地址', MD5(@v))",
            changes=("k = k + 1", "c = CONCAT(REPEAT('已经发货，等待签收', 5), @v)"))
BLOBS = Shape("1 MB BLOBs", "id INT PRIMARY KEY, k INT, c LONGBLOB",
              "@n, @v, CONCAT(" + ", ".join(["RANDOM_BYTES(1024)"] * 1024) + ")",
              changes=("k = k + 1", "c = REVERSE(c)"), rows=60, transactions=30)
HOT_ROW = replace(PLAIN, name="one hot row", rows_changed=1)
SMALL_TABLES = replace(PLAIN, name="2,000 small tables", rows=20, tables=2000)
INDEXED = replace(PLAIN, name="three secondary indexes", columns=f"{PLAIN.columns}, KEY (k), KEY (c), KEY (pad, k)")

SPARSE_KEY = Shape("sparse key", f"id BIGINT PRIMARY KEY, {PAYLOAD}",
                   f"IF(@n % 1000 = 0, @n * 1000000000, @n), {PAYLOAD_VALUES}")
TEXT_KEY = Shape("text key", f"id CHAR(32) PRIMARY KEY, {PAYLOAD}", f"MD5(@n), {PAYLOAD_VALUES}")
COMPOSITE_KEY = Shape("composite key", f"tenant INT, id INT, {PAYLOAD}, PRIMARY KEY (tenant, id)",
                      f"@n % 3, @n, {PAYLOAD_VALUES}")
