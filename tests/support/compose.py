"""The compose file's services, each run as a process with its own command and environment."""

import json
import os
import subprocess
from contextlib import ExitStack, contextmanager

from tests.support.programs import RESTOW, ROOT, Daemon, program, wait_for
from tests.support.server import PASSWORD, Server
from tests.support.stores import stores

SECRETS = {"POSTGRES_PASSWORD": "database", "RESTOW_SECRET_KEY": "k" * 40, "RESTOW_ADMIN_PASSWORD": PASSWORD}


def compose_config(variables):
    command = [program("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)


@contextmanager
def composed(folder, workers=1, **variables):
    """A server whose `parts` can be killed. Addresses in the compose network become ones on loopback."""
    services = json.loads(compose_config(SECRETS | variables).stdout)["services"]
    with stores() as (database, broker), ExitStack() as stack:
        addresses = {"DATABASE_URL": database.url, "REDIS_URL": broker.url}
        stated = {key: value for key, value in services["web"]["environment"].items() if value is not None}
        server = Server(folder, stated | addresses, RESTOW)
        server.home.mkdir()
        server.command(*services["setup"]["command"])
        server.parts = {"database": database, "broker": broker}
        for name in ("web", "tick", "watcher", "worker", *(f"worker {n}" for n in range(1, workers))):
            command = [
                {"0.0.0.0": "127.0.0.1", "8000": server.port}.get(each, each)
                for each in services[name.split()[0]]["command"]
            ]
            environment = server.environment | {"RESTOW_HOME": str(folder / name), "C_FORCE_ROOT": "1"}
            server.parts[name] = stack.enter_context(
                Daemon([RESTOW, *command], server.log, env=environment, cwd=folder)
            )
        server.process = server.parts["web"].process
        wait_for(server.answers, pause=0.2)
        server.api = stack.enter_context(server.client())
        yield server
