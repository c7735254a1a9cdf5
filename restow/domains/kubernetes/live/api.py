"""HTTP to an apiserver. The official client finds the credentials; bodies are decoded by our own allow-list."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import msgspec
import urllib3
from kubernetes import config
from kubernetes.client import Configuration
from kubernetes.client.rest import RESTClientObject

from restow.domains.kubernetes.objects import KubeObject
from restow.framework import InputError
from restow.framework.live import LiveError, RefusedError

CONNECTIONS = 32  # one for each watched kind, and some for writes
CALL_SECONDS = 10


class Cause(msgspec.Struct):
    reason: str = ""
    message: str = ""


class Details(msgspec.Struct):
    causes: list[Cause] = []


class Status(msgspec.Struct):
    code: int = 0
    message: str = ""
    details: Details = msgspec.field(default_factory=Details)


class ApiError(RefusedError):
    """A request that the apiserver understood and turned down."""

    def __init__(self, status: Status) -> None:
        super().__init__(status.message or f"HTTP {status.code}")
        self.code, self.causes = status.code, status.details.causes


def path_of(kind: type[KubeObject], namespace: str = "", *below: str) -> str:
    group, name = kind.groups[0], kind.__name__.lower()
    parts = (
        *(("namespaces", namespace) if namespace else ()),
        name + ("es" if name[-1] == "s" else "s"),
        *below,
    )
    return (f"/apis/{group}/v1/" if group else "/api/v1/") + "/".join(quote(part, safe="") for part in parts)


def timestamp() -> str:
    """Now. Events and Leases take exactly six digits of fraction."""
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"


def error_for(status: Status) -> LiveError:
    """Only a refusal rules out that the request took effect, or would on a second try."""
    passing = status.code == 429 and not any(
        each.reason == "DisruptionBudget" for each in status.details.causes
    )
    if 400 <= status.code < 500 and status.code not in (401, 408) and not passing:
        return ApiError(status)
    return LiveError(f"the apiserver answered {status.code}: {status.message}")


class Api:
    def __init__(self, address: Mapping[str, str]) -> None:
        """`address` has `kubeconfig` and perhaps `context`, or nothing for the pod's own service account."""
        self.address = dict(address)
        self._log_in()

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        media: str = "json",
        seconds: float = CALL_SECONDS,
        **query: Any,
    ) -> bytes:
        with self._request(method, path, body, media, seconds, query) as reply:
            return reply.read()

    def lines(self, path: str, seconds: float, **query: Any) -> Iterator[bytes]:
        """An empty line once the stream is open, and then its own."""
        with self._request("GET", path, None, "json", seconds, query) as reply:
            yield b""
            rest = b""
            for chunk in reply.stream(None):
                *lines, rest = (rest + chunk).split(b"\n")
                yield from lines

    def close(self) -> None:
        self._pool.clear()

    @contextmanager
    def _request(
        self, method: str, path: str, body: object, media: str, seconds: float, query: dict[str, Any]
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        settings = self._settings
        headers = {"User-Agent": "restow", "Content-Type": f"application/{media}"}
        headers |= {each["key"]: each["value"] for each in settings.auth_settings().values()}  # type: ignore[index]
        reply = None
        try:
            reply = self._pool.urlopen(
                method,
                f"{settings.host}{path}?{urlencode(query)}".removesuffix("?"),
                body=None if body is None else msgspec.json.encode(body),
                headers=headers,
                timeout=urllib3.Timeout(connect=5, read=seconds),
                retries=False,
                redirect=False,
                preload_content=False,
            )
            if reply.status == 401:  # a token or certificate may have been renewed on disk
                self._log_in()
            if reply.status >= 300:
                raise error_for(_status(reply))
            yield reply
        except urllib3.exceptions.HTTPError as error:
            raise LiveError(
                f"the apiserver at {settings.host} does not answer: {error.__cause__ or error}"
            ) from None
        finally:
            if reply is not None:
                if not reply.isclosed():  # type: ignore[attr-defined]
                    reply.close()  # half read, so of no use to the next request
                reply.release_conn()

    def _log_in(self) -> None:
        settings, path = Configuration(), self.address.get("kubeconfig")
        if path and not Path(path).is_file():
            raise InputError("there is no such file", path)
        try:
            if not path:
                config.load_incluster_config(settings)
            else:
                # Pinned, or `kubectl config use-context` would turn Restow on another cluster.
                if not self.address.get("context"):
                    self.address["context"] = config.list_kube_config_contexts(path)[1]["name"]
                config.load_kube_config(path, self.address["context"], settings, persist_config=False)
        except config.ConfigException as error:
            raise InputError(str(error), path or "the pod's service account") from None
        except Exception as error:  # whose text may quote the file, and so a secret
            raise InputError(f"cannot be read as a kubeconfig ({type(error).__name__})", path or "") from None
        if not settings.verify_ssl:  # the kubeconfig asks for it
            warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)
        settings.connection_pool_maxsize = CONNECTIONS
        self._settings, self._pool = settings, RESTClientObject(settings).pool_manager


def _status(reply: urllib3.BaseHTTPResponse) -> Status:
    try:
        return msgspec.structs.replace(msgspec.json.decode(reply.read(), type=Status), code=reply.status)
    except msgspec.DecodeError:  # from a proxy
        return Status(reply.status, reply.reason or "")
