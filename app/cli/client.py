"""Calls to the server. A failure ends the command with the server's own sentence."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import quote

from app.cli.terminal import fail, progress_bar

if TYPE_CHECKING:
    import httpx

CONNECT_SECONDS = 10
CHUNK_BYTES = 2**18
LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


class Client:
    def __init__(self, url: str) -> None:
        import httpx  # late, so that `--help` is quick

        self._url = url.rstrip("/")
        if "://" not in url:
            self._url = f"http://{self._url}"
        key = os.fsencode(os.environ.get("ORDINATE_API_KEY", "").strip())
        self._http = httpx.Client(
            headers={b"Authorization": b"Bearer " + key} if key else None,
            timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
            # A proxy from the environment could not reach this machine, and would see the key.
            mounts={f"all://{host}": None for host in LOOPBACK},
        )

    def send(
        self, method: str, path: str, query: Mapping[str, Any] | None = None, **request: Any
    ) -> "httpx.Response":
        import httpx

        try:
            response = self._http.request(method, self._url + path, params=given(query), **request)
        except httpx.LocalProtocolError:
            fail("ORDINATE_API_KEY holds a character that no header can carry.")
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            fail(f"No answer from {self._url} ({error}); run `ordinate serve`, or set --url.")
        if not response.is_success:
            fail(_refusal(response))
        return response

    def json(
        self, method: str, path: str, query: Mapping[str, Any] | None = None, **request: Any
    ) -> dict[str, Any]:
        response = self.send(method, path, query, **request)
        if response.headers.get("content-type") != "application/json":
            fail(f"{self._url} does not answer as Ordinate does; check --url.")
        answer: dict[str, Any] = response.json()
        return answer

    def items(self, path: str, query: Mapping[str, Any] | None = None) -> Iterator[dict[str, Any]]:
        """A whole list, fetched a page at a time."""
        cursor = None
        while True:
            page = self.json("GET", path, {**(query or {}), "cursor": cursor})
            yield from page["items"]
            cursor = page["next"]
            if cursor is None:
                return


@dataclass(frozen=True)
class Upload:
    """A file that is sent as it is read, so it may be a pipe and of any size."""

    file: IO[bytes]
    count: Callable[[int], None]

    def read(self, size: int) -> bytes:
        chunk = self.file.read(size)
        self.count(len(chunk))
        return chunk

    def __iter__(self) -> Iterator[bytes]:
        return iter(lambda: self.read(CHUNK_BYTES), b"")


@contextmanager
def uploading(file: IO[bytes]) -> Iterator[Upload]:
    size = None
    if file.seekable():
        start = file.tell()
        size = file.seek(0, os.SEEK_END)
        file.seek(start)
    with progress_bar() as bar:
        task = bar.add_task("Uploading", total=size)
        yield Upload(file, lambda count: bar.advance(task, count))


def given(options: Mapping[str, Any] | None) -> dict[str, Any]:
    """Without the options that the user left out."""
    return {name: value for name, value in (options or {}).items() if value not in (None, (), [])}


def path_of(collection: str, name: str) -> str:
    if not name.strip("."):  # In a URL these would name the list, or the page above it.
        fail(f"{name!r} is neither an ID nor an alias.")
    return f"/{collection}/{quote(os.fsencode(name), safe='')}"


def _refusal(response: "httpx.Response") -> str:
    if response.headers.get("content-type") != "application/problem+json":
        return f"{response.url} answered {response.status_code} {response.reason_phrase}."
    hint = " This command sends ORDINATE_API_KEY." if response.status_code == 401 else ""
    return f"{response.json()['detail']}{hint}"
