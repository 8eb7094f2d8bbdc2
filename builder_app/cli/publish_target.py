"""Where `wayline publish` and `wayline release` act: in this workspace, or on a server."""

import os
from contextlib import suppress
from typing import TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel

from builder_app.records.deploy import Released, ReleaseRequest, Traffic, TrafficChange
from builder_app.template.problems import Refusal
from builder_app.tools.addresses import is_loopback
from builder_app.workspace import Workspace
from builder_app.workspace.deploy import publish, traffic

KEY, SERVER = "WAYLINE_PUBLISH_KEY", "WAYLINE_SERVER"
TIMEOUT_SECONDS = 120

Answer = TypeVar("Answer", bound=BaseModel)


class ThisWorkspace:
    place = "in this workspace"

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def publish(self, request: ReleaseRequest) -> Released:
        return publish.publish(self._workspace, request)

    def traffic(self, name: str) -> Traffic:
        return traffic.traffic(self._workspace, name)

    def change_traffic(self, name: str, change: TrafficChange) -> Traffic:
        return traffic.change_traffic(self._workspace, name, change)


class Server:
    def __init__(self, address: str, key: str) -> None:
        self._url, self._key = _checked(address), key
        self._address = str(self._url).rstrip("/")
        self.place = f"on {self._address}"
        if not (key and key.isascii() and key.isprintable()):
            raise Refusal(f"Put an API key that has the scope 'publish' in the variable {KEY}.")

    def publish(self, request: ReleaseRequest) -> Released:
        return self._ask("releases", Released, request)

    def traffic(self, name: str) -> Traffic:
        return self._ask(f"workflows/{quote(name, safe='')}/traffic", Traffic)

    def change_traffic(self, name: str, change: TrafficChange) -> Traffic:
        return self._ask(f"workflows/{quote(name, safe='')}/traffic", Traffic, change)

    def _ask(self, path: str, answer: type[Answer], body: BaseModel | None = None) -> Answer:
        """It follows no redirect, and sends nothing unencrypted through a proxy."""
        try:
            response = httpx.request(
                "POST" if body else "GET",
                f"{self._address}/api/v1/{path}",
                json=body and body.model_dump(exclude_defaults=True),
                headers={"Authorization": f"Bearer {self._key}"},
                timeout=TIMEOUT_SECONDS,
                trust_env=self._url.scheme == "https",
            )
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise Refusal(
                f"Cannot reach {self._address}, so nothing was changed: {error}"
            ) from None
        except httpx.HTTPError as error:
            raise self._unanswered(type(error).__name__) from None
        with suppress(ValueError, LookupError, TypeError):
            if response.is_success:
                return answer.model_validate_json(response.content)
            raise Refusal(f"{self._address} says:\n{response.json()['error']['message']}")
        if response.is_server_error:  # From a proxy, whose Wayline is down or slow.
            raise self._unanswered(f"status {response.status_code}")
        moved = f" It points to {to}." if (to := response.headers.get("location")) else ""
        raise Refusal(
            f"{self._address} answered {response.status_code}, and not as a Wayline that takes "
            f"releases does.{moved} Give the server's own address, with no page's path."
        )

    def _unanswered(self, cause: str) -> Refusal:
        return Refusal(
            f"{self._address} gave no answer ({cause}), but may have done it. "
            "`wayline release list` shows what is live."
        )


def target(workspace: Workspace, server: str | None) -> ThisWorkspace | Server:
    address = os.environ.get(SERVER) if server is None else server
    key = os.environ.get(KEY, "").strip()
    if address is not None:
        return Server(address.strip(), key)
    if key:  # Or a job that has lost its address would pass, having published to its own disk.
        raise Refusal(f"{KEY} is set, but no server is named. Give --server, or unset the key.")
    return ThisWorkspace(workspace)


def _checked(address: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(address)
        if url.userinfo or url.query or url.fragment:
            raise Refusal(f"A server's address has no password, ? or #. The key goes in {KEY}.")
        if url.host and (url.scheme == "https" or (url.scheme == "http" and is_loopback(url.host))):
            return url
    raise Refusal(
        "A server's address starts with https://, as in https://wayline.example.com. "
        "http:// would expose the key, and is only for this machine."
    )
