"""Who may call what. A route that is not named here needs the full key."""

import hashlib
import hmac
import ipaddress
import re
from functools import lru_cache

from pydantic import SecretStr
from starlette.requests import Request
from starlette.types import Scope

from app.errors import Forbidden, Unauthorized
from app.settings import Settings

# Each is matched against "METHOD /path".
OPEN_ROUTES = re.compile(
    r"(GET|HEAD) /(|health|ready|v2/health/(live|ready)|openapi\.json|docs|(docs/)?assets/.+)"
)
PREDICT_ROUTES = re.compile(
    r"POST /models/[^/]+/predict|(GET|HEAD) /models/[^/]+/schema"
    r"|POST /v2/models/[^/]+(/versions/[^/]+)?/infer"
    r"|(GET|HEAD) /v2(/models/[^/]+(/versions/[^/]+)?(/ready)?)?"
)
_HOST = re.compile(rb"(?:\[(?P<bracketed>[^\]]+)\]|(?P<plain>[^:]+))(?::\d+)?")
_ONLY_PREDICTS = "ordinate.only_predicts"


class Access:
    def __init__(self, settings: Settings) -> None:
        self._full_key = _fingerprint(settings.api_key)
        self._predict_key = _fingerprint(settings.predict_key)
        self._origins = {origin.encode() for origin in settings.allowed_origins}

    def check(self, scope: Scope, path: str, headers: dict[bytes, bytes]) -> None:
        host = headers.get(b"host", b"")
        origin = headers.get(b"origin")
        if origin is not None:
            self._check_origin(origin.lower(), host.lower())
        if self._full_key or self._predict_key:
            route = f"{scope['method']} {path}"
            self._check_key(scope, route, headers.get(b"authorization", b""))
        elif not _is_from_this_machine(scope, host):
            raise Forbidden(
                "loopback_only",
                "With no key set, the server answers only its own machine, addressed as localhost "
                "or 127.0.0.1. Set ORDINATE_API_KEY to serve others.",
            )

    def _check_origin(self, origin: bytes, host: bytes) -> None:
        scheme, _, authority = origin.partition(b"://")
        default_port = b":443" if scheme == b"https" else b":80"
        is_our_own = bool(authority) and host in (authority, authority + default_port)
        if not is_our_own and origin not in self._origins:
            raise Forbidden(
                "origin_not_allowed",
                f"Pages at {origin.decode('latin-1'):.200} may not call this server; to let them, "
                "add that origin to ORDINATE_ALLOWED_ORIGINS.",
            )

    def _check_key(self, scope: Scope, route: str, authorization: bytes) -> None:
        scheme, _, key = authorization.partition(b" ")
        if scheme.lower() != b"bearer":
            key = b""
        # Digests have one length, so the comparison's time tells nothing about a key's.
        given = hashlib.sha256(key.strip()).digest()
        if hmac.compare_digest(given, self._full_key) or OPEN_ROUTES.fullmatch(route):
            return
        if not hmac.compare_digest(given, self._predict_key):
            fault = "The key is wrong" if authorization else "A key is needed"
            raise Unauthorized("unauthorized", f"{fault}; send 'Authorization: Bearer KEY'.")
        if not PREDICT_ROUTES.fullmatch(route):
            raise _needs_full_key()
        scope[_ONLY_PREDICTS] = True


def require_full_key(request: Request) -> None:
    """For the parts of a predict route that reach further, such as reading a stored dataset."""
    if _ONLY_PREDICTS in request.scope:
        raise _needs_full_key()


@lru_cache(maxsize=256)
def is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return name.lower() == "localhost"


def _is_from_this_machine(scope: Scope, host: bytes) -> bool:
    client = scope.get("client")
    if not client:
        return False
    return is_loopback(client[0]) and _names_loopback(host)


@lru_cache(maxsize=64)
def _names_loopback(host: bytes) -> bool:
    """Checking the Host header stops a web page whose own name was made to resolve here."""
    parts = _HOST.fullmatch(host)
    if parts is None:
        return False
    name = parts["bracketed"] or parts["plain"]
    return is_loopback(name.decode("latin-1"))


def _fingerprint(key: SecretStr | None) -> bytes:
    return hashlib.sha256(key.get_secret_value().encode()).digest() if key else b""


def _needs_full_key() -> Forbidden:
    return Forbidden(
        "predict_key_only",
        "This key may only predict on rows that it sends, and read a model's row schema; use the "
        "full key for anything else.",
    )
