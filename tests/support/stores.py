"""A throwaway PostgreSQL and Redis on loopback.

`python -m tests.support.stores COMMAND...` runs a command with RESTOW_TEST_* naming them.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
import redis

from tests.support.programs import Daemon, free_port, program, wait_for


class Store(Daemon):
    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)  # a killed PostgreSQL leaves its shared memory behind
        self.process.wait()

    def start(self):
        super().start()
        wait_for(self.answers, pause=0.1)

    def answers(self):
        if self.process.poll() is not None:  # what a killed one left behind may take a moment to go
            super().start()
        with suppress(psycopg.Error, redis.RedisError):
            if self.url.startswith("redis"):
                return redis.from_url(self.url).ping()
            return psycopg.connect(self.url).close() is None


@contextmanager
def stores():
    if not (
        found := sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        or [*filter(None, [shutil.which("initdb")])]
    ):
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory() as folder:
        options = {
            "cwd": folder,
            "user": "postgres" if os.getuid() == 0 else None,
        }  # it refuses to run as root
        if options["user"]:
            shutil.chown(folder, options["user"])
        initdb, data, ports = Path(found[-1]), f"{folder}/data", (free_port(), free_port())
        subprocess.run(
            [initdb, "-D", data, "-U", "restow", "-A", "trust", "-E", "UTF8", "--no-sync"],
            check=True,
            capture_output=True,
            **options,
        )
        database = Store(
            [initdb.with_name("postgres"), "-D", data, "-h", "127.0.0.1", "-p", ports[0], "-k", folder],
            f"{folder}/database.log",
            **options,
        )
        broker = Store(
            [program("redis-server"), "--bind", "127.0.0.1", "--port", ports[1], "--save", ""],
            f"{folder}/broker.log",
            cwd=folder,
        )
        database.url, broker.url = (
            f"postgres://restow@127.0.0.1:{ports[0]}/postgres",
            f"redis://127.0.0.1:{ports[1]}/0",
        )
        with database, broker:
            yield database, broker


if __name__ == "__main__":
    with stores() as (database, broker):
        named = {"RESTOW_TEST_DATABASE_URL": database.url, "RESTOW_TEST_REDIS_URL": broker.url}
        sys.exit(subprocess.run(sys.argv[1:], env=os.environ | named).returncode)
