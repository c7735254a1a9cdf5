"""Reading from a server that may be down for a moment."""

from contextlib import suppress

import httpx

from tests.support.programs import wait_for


def read(server, path):
    def answered():
        with suppress(httpx.TransportError):
            return (
                response := server.api.get(path)
            ).status_code != 503 and response.raise_for_status().json()

    return wait_for(answered)


def ended(server, started):
    path = f"runs/{started.raise_for_status().json()['id']}/"
    return wait_for(lambda: (run := read(server, path))["finished"] and run, 120, 0.1)


def everything(server, path):
    page = read(server, f"{path}&limit=1000")
    rows = page["results"]
    while page["next"]:
        rows += (page := read(server, page["next"]))["results"]
    return rows
