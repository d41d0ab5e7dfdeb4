"""A temporary MySQL or MariaDB server that listens only on a Unix socket in a private directory."""

import getpass
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from datetime import time as time_of_day
from pathlib import Path

import pytest


class Connection:
    """The `execute` of sqlite3's connection. Setup statements quote names in the standard way."""

    def __init__(self, connection):
        self._connection = connection

    def execute(self, statement, values=None):
        cursor = self._connection.cursor()
        cursor.execute(f"SET sql_mode = '{'ANSI_QUOTES' * statement.startswith('CREATE')}'")
        cursor.execute(statement, values)
        return cursor


@contextmanager
def run_mysql_server():
    pymysql = pytest.importorskip("pymysql")
    search_path = os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])
    program = shutil.which("mysqld", path=search_path) or shutil.which("mariadbd", path=search_path)
    if not program:
        pytest.skip("neither MySQL's nor MariaDB's server is installed")
    with tempfile.TemporaryDirectory(prefix="mysql-") as directory:
        socket, data_directory = Path(directory, "socket"), Path(directory, "data")
        data_directory.mkdir()
        command = [program, "--no-defaults", f"--datadir={data_directory}"]
        command += [f"--user={getpass.getuser()}", f"--log-error={directory}/log"]
        if "MariaDB" in subprocess.check_output([program, "--version"], text=True):
            command += ["--skip-innodb", "--default-storage-engine=Aria"]
        else:
            subprocess.run([*command, "--initialize-insecure"], check=True)
            command += ["--mysqlx=off"]
        command += [f"--socket={socket}", "--skip-networking", "--skip-grant-tables"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                while not socket.exists():
                    assert server.poll() is None, Path(directory, "log").read_text()
                    time.sleep(0.05)
                # By default, the driver gives a TIME as a duration.
                conv = pymysql.converters.conversions | {
                    pymysql.FIELD_TYPE.TIME: time_of_day.fromisoformat
                }
                with pymysql.connect(unix_socket=str(socket), user="root", conv=conv) as connection:
                    connection.query("CREATE DATABASE cases CHARACTER SET utf8mb4")
                    connection.select_db("cases")
                    yield Connection(connection)
            finally:
                server.kill()
