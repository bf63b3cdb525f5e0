"""Throwaway servers on loopback, each a context manager."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import psycopg2
import pymysql

Rows = list[tuple[Any, ...]]
Word = str | Path

IS_ROOT = os.geteuid() == 0
MYSQL_PROGRAMS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "binlogsync/servers/mysql8.4/bin"


def run(*words: Word, **options: Any) -> str:
    """Returns what the command printed, and raises with that if it failed."""
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    if done.returncode != 0:
        raise RuntimeError(f"{words[0]} ended with {done.returncode}:\n{done.stdout[-2000:]}")
    return str(done.stdout)


def query(connection: Any, *statements: str) -> Rows:
    """Returns the rows of the last statement."""
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
        return list(cursor.fetchall()) if cursor.description else []


class Workspace:
    """A temporary folder and the processes started in it, which all go when it is left."""

    def __init__(self, stop_signal: signal.Signals) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="binlogsync-bench-"))
        self.folder.chmod(0o711)
        self.log = self.folder / "log"
        self.processes: list[subprocess.Popen[bytes]] = []
        self._stop_signal = stop_signal

    def spawn(self, *words: Word, **options: Any) -> None:
        with self.log.open("a") as log:
            self.processes.append(subprocess.Popen(words, stdout=log, stderr=log, **options))

    def set_up(self) -> None:
        """Runs on entering, so that a failure here is cleaned up too."""

    def __enter__(self) -> Self:
        try:
            self.set_up()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            process.send_signal(self._stop_signal)
        for process in self.processes:
            process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


class Server(Workspace):
    # A sum over the rows of a sysbench table that both kinds of server can compute.
    row_hash: str
    connect: Callable[[], Any]

    def __init__(self, stop_signal: signal.Signals) -> None:
        super().__init__(stop_signal)
        self.data = self.folder / "data"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]

    def sql(self, *statements: str) -> Rows:
        connection = self.connect()
        try:
            return query(connection, *statements)
        finally:
            connection.close()

    def checksums(self, tables: list[str]) -> list[Rows]:
        return [self.sql(f"SELECT count(*), sum({self.row_hash}) FROM {table}") for table in tables]

    def await_answer(self) -> None:
        while self.processes[0].poll() is None:
            try:
                self.sql("SELECT 1")
                return
            except (pymysql.OperationalError, psycopg2.OperationalError):
                time.sleep(0.1)
        raise RuntimeError(f"a server did not start:\n{self.log.read_text()[-2000:]}")


class MySql(Server):
    """MySQL 8.4 or MariaDB, whose root has no password."""

    row_hash = "CAST(CONV(LEFT(MD5(CONCAT_WS('|', id, k, c, pad)), 15), 16, 10) AS UNSIGNED)"

    def __init__(self, *options: str, mariadb: bool = False) -> None:
        super().__init__(signal.SIGKILL)
        self.socket = self.folder / "socket"
        self.connect = lambda: pymysql.connect(unix_socket=str(self.socket), user="root", autocommit=True)
        self._options = options
        self._mariadb = mariadb

    def set_up(self) -> None:
        common = ["--no-defaults", f"--datadir={self.data}", *(["--user=root"] if IS_ROOT else [])]
        if self._mariadb:
            server = Path("/usr/sbin/mariadbd")
            run("mariadb-install-db", *common, "--auth-root-authentication-method=normal", "--skip-test-db")
        else:
            server = MYSQL_PROGRAMS / "mysqld"
            run(server, *common, "--initialize-insecure")
        self.spawn(server, *common, "--bind-address=127.0.0.1", f"--port={self.port}", f"--server-id={self.port}",
                   f"--socket={self.socket}", "--loose-mysqlx=OFF", *self._options)
        self.await_answer()

    def binlog_end(self) -> tuple[str, int]:
        file, offset, *_ = self.sql("SHOW BINARY LOG STATUS")[0]
        return file, offset


class Postgres(Server):
    """With fsync on. Its databases belong to `etl`, who is no superuser."""

    row_hash = "('x' || left(md5(concat_ws('|', id, k, c::text, pad::text)), 15))::bit(60)::bigint"
    superuser = "postgres"

    def __init__(self) -> None:
        super().__init__(signal.SIGQUIT)
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
        self.database = "postgres"
        self.connect = self._connect
        self._databases_made = 0

    def _connect(self) -> Any:
        connection = psycopg2.connect(host="127.0.0.1", port=self.port, user=self.superuser, dbname=self.database)
        connection.autocommit = True
        return connection

    def set_up(self) -> None:
        account: dict[str, Any] = {"user": "postgres", "cwd": "/"} if IS_ROOT else {}
        if IS_ROOT:
            shutil.chown(self.folder, "postgres")
        run(self.programs / "initdb", "-D", self.data, "--username=postgres", "--auth=trust", "--encoding=UTF8",
            "--locale=C.UTF-8", "--no-sync", **account)
        self.spawn(self.programs / "postgres", "-D", self.data, f"--port={self.port}", "--listen_addresses=127.0.0.1",
                   "--unix_socket_directories=", "--shared_buffers=1GB", "--max_wal_size=8GB", **account)
        self.await_answer()
        self.sql("CREATE ROLE etl LOGIN")

    def use_new_database(self) -> str:
        """Makes an empty database the one that `sql` uses, and returns its URL."""
        self._databases_made += 1
        name = f"target{self._databases_made}"
        self.sql(f"CREATE DATABASE {name} OWNER etl", "CHECKPOINT")
        self.database = name
        return f"postgresql://etl@127.0.0.1:{self.port}/{name}"


class Greenplum(Postgres):
    """A throwaway cluster that already runs on loopback, and trusts `gpadmin` and `cdc`. Only its databases are ours."""

    superuser = "gpadmin"

    def __init__(self, port: int) -> None:
        super().__init__()
        self.port = port
        self._databases: list[str] = []

    def set_up(self) -> None:
        if not self.sql("SELECT 1 FROM pg_roles WHERE rolname = 'cdc'"):
            self.sql("CREATE ROLE cdc LOGIN")

    def use_new_database(self) -> str:
        name = f"bench_{uuid.uuid4().hex}"
        self.sql(f"CREATE DATABASE {name} OWNER cdc", "CHECKPOINT")
        self._databases.append(name)
        self.database = name
        return f"postgresql://cdc@127.0.0.1:{self.port}/{name}"

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self.database = "postgres"
        for name in self._databases:
            self.sql(f"DROP DATABASE {name}")
