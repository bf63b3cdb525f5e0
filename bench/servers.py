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
FASTEST_MYSQL = ["--skip-log-bin", "--innodb-flush-log-at-trx-commit=2", "--innodb-log-writer-threads=OFF",
                 "--innodb-redo-log-capacity=2G", "--innodb-buffer-pool-size=2G"]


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


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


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

    def stop(self) -> None:
        for process in self.processes:
            process.send_signal(self._stop_signal)
        while self.processes:
            self.processes.pop().wait()

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


class Server(Workspace):
    connect: Callable[[], Any]

    def __init__(self, stop_signal: signal.Signals) -> None:
        super().__init__(stop_signal)
        self.data = self.folder / "data"
        self.port = free_port()

    def sql(self, *statements: str) -> Rows:
        connection = self.connect()
        try:
            return query(connection, *statements)
        finally:
            connection.close()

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

    def client(self, program: str) -> list[Word]:
        """The start of a command line for one of MySQL's own programs."""
        return [MYSQL_PROGRAMS / program, "--no-defaults", "--user=root", "--host=127.0.0.1", f"--port={self.port}",
                "--get-server-public-key"]


class Source(MySql):
    """Has an empty database `sbtest`, and a user `cdc` who may replicate it."""

    def __init__(self, *options: str, mariadb: bool = False) -> None:
        super().__init__("--innodb-buffer-pool-size=2G", "--loose-innodb-redo-log-capacity=2G", *options,
                         mariadb=mariadb)
        self.url = f"mysql://cdc:cdc@127.0.0.1:{self.port}/sbtest"

    def set_up(self) -> None:
        super().set_up()
        self.sql("CREATE DATABASE sbtest", "SET sql_log_bin = 0", "CREATE USER cdc IDENTIFIED BY 'cdc'",
                 "GRANT SELECT, SHOW VIEW, LOCK TABLES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO cdc")

    def flush_seldom(self) -> None:
        """Only saves time while a backlog is written."""
        self.sql("SET GLOBAL sync_binlog = 0, GLOBAL innodb_flush_log_at_trx_commit = 2")

    def binlog_end(self) -> tuple[str, int]:
        file, offset, *_ = self.sql("SHOW BINARY LOG STATUS")[0]
        return file, offset

    def binlog_bytes(self) -> int:
        return sum(size for _, size, *_ in self.sql("SHOW BINARY LOGS"))


class Target(Server):
    """Holds a database for each run. `sql` uses the one that `database` names."""

    database: str

    def use_new_database(self) -> str:
        """Makes an empty database the current one, and returns its URL."""
        raise NotImplementedError

    def flush(self) -> None:
        """So that a run does not pay for what was written before it."""

    def empty(self) -> None:
        """Frees what the current database takes."""
        raise NotImplementedError


class MySqlTarget(MySql, Target):
    """With the settings of the fastest replica."""

    def __init__(self) -> None:
        super().__init__(*FASTEST_MYSQL)
        self.database = "mysql"

    def set_up(self) -> None:
        super().set_up()
        self.sql("CREATE USER etl IDENTIFIED BY 'etl'")

    def use_new_database(self) -> str:
        self.database = f"bench{uuid.uuid4().hex}"
        self.sql(f"CREATE DATABASE {self.database}", f"GRANT ALL ON {self.database}.* TO etl")
        return f"mysql://etl:etl@127.0.0.1:{self.port}/{self.database}"

    def empty(self) -> None:
        self.sql(f"DROP DATABASE {self.database}")


class Postgres(Target):
    """With fsync on. Its databases belong to `etl`, who is no superuser."""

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
        self._databases_made += 1
        name = f"target{self._databases_made}"
        self.sql(f"CREATE DATABASE {name} OWNER etl", "CHECKPOINT")
        self.database = name
        return f"postgresql://etl@127.0.0.1:{self.port}/{name}"

    def flush(self) -> None:
        self.sql("CHECKPOINT")

    def empty(self) -> None:
        self.sql("DROP SCHEMA sbtest CASCADE")

    def psql(self) -> list[Word]:
        return [self.programs / "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--host=127.0.0.1",
                f"--port={self.port}", f"--username={self.superuser}", self.database]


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
