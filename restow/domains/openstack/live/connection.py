import logging
import threading
import time
from collections.abc import Callable, Mapping
from urllib.parse import quote

from restow.domains.openstack.live.api import Api
from restow.domains.openstack.live.polling import Poller
from restow.domains.openstack.nova import replies
from restow.domains.openstack.nova.cloud import Instance
from restow.framework import RestowError
from restow.framework.live import Connection, GoneError, Heard, News, RefusedError

POLL_SECONDS = 15


class CloudConnection(Connection):
    def __init__(self, address: Mapping[str, str]) -> None:
        self._api, self._closed = Api(address), threading.Event()
        self.address = self._api.address

    def check(self) -> None:
        self._api.call("compute", "GET", "/os-hypervisors/detail", limit=1)
        self._api.call("compute", "GET", "/servers/detail", all_tenants=1, limit=1)
        self._api.call("placement", "GET", "/resource_providers")

    def watch(self, tell: Callable[[News], None]) -> None:
        threading.Thread(target=self._follow, args=(tell,), name="poll", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._api.close()

    def evict(self, workload: Instance, destination: str | None) -> None:
        """The call is not idempotent, so the server is looked at first. Nova checks the host again."""
        if not destination:
            raise RefusedError("a server is only ever moved, never removed")
        now = self._api.get("compute", path := _path(workload.name), "server", replies.Server)
        if (now.host, now.status, now.task_state, now.locked) != (workload.host, "ACTIVE", None, False):
            raise GoneError(
                f"it is now {'locked' if now.locked else now.task_state or now.status} on {now.host}"
            )
        self._api.call(
            "compute",
            "POST",
            f"{path}/action",
            {"os-migrateLive": {"host": destination, "block_migration": "auto"}},
        )

    def abort(self, workload: str) -> None:
        query = {"instance_uuid": workload, "migration_type": "live-migration"}
        for each in self._api.get(
            "compute", "/os-migrations", "migrations", list[replies.Migration], **query
        )[:1]:
            self._api.call("compute", "DELETE", f"{_path(workload)}/migrations/{each.id}")

    def _follow(self, tell: Callable[[News], None]) -> None:
        poller = Poller(self._api)
        while not self._closed.is_set():
            began, trouble = time.time(), ""
            try:
                for news in poller.poll():
                    tell(news)
            except RestowError as error:
                trouble = str(error)
            except Exception as error:
                logging.getLogger(__name__).exception("A poll of the cloud failed.")
                trouble = f"a poll failed with {type(error).__name__}"
            tell(Heard(began, trouble))
            self._closed.wait(float(self.address.get("poll") or POLL_SECONDS))


def _path(server: str) -> str:
    return f"/servers/{quote(server, safe='')}"
