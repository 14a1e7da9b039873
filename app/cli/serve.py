"""`ordinate serve`: readies the store, the key and the demo, then hands over to uvicorn."""

import os
import secrets
import signal
import socket
import sys
from contextlib import closing
from pathlib import Path

import uvicorn

from app.api.http.access import is_loopback
from app.cli.opening import open_store, read_settings
from app.logs import configure_logging
from app.settings import Settings
from app.store.store import Store

# How long requests in flight have to finish once the server is told to stop.
DRAIN_SECONDS = 20
# A worker that is slow to start on a busy machine is not a dead one.
WORKER_HEALTHCHECK_SECONDS = 60
DEMO_ROWS = '{"rows": [[120, 2, 380]]}'


def run_server(host: str, port: int, workers: int, *, demo: bool) -> None:
    settings = read_settings()
    configure_logging(settings.log_format)
    _check_address(host, port)
    with closing(open_store(settings)) as store:
        made_key = _make_key_if_needed(settings, store, host)
        if demo:
            from app.cli.demo import ensure_demo

            ensure_demo(settings, store)
        if workers > 1:
            _share_metrics(store)
        greeting = _greeting(host, port, _shown_key(settings, made_key), demo=demo)
        _run_uvicorn(host, port, workers, greeting)


def _check_address(host: str, port: int) -> None:
    """Before the greeting, whose curl line would otherwise lead to some other server."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, port))
    except OSError as error:
        sys.exit(f"Cannot listen on {host} port {port}: {error.strerror}; change --port or --host.")


def _make_key_if_needed(settings: Settings, store: Store, host: str) -> str | None:
    if settings.api_key:
        return None
    # A predict key ends keyless access from loopback too, so it also calls for a full key.
    if is_loopback(host) and not settings.predict_key:
        return None
    key = secrets.token_urlsafe(32)
    if store.files.local_root:
        key = _keep_key(store.files.local_root / "api-key", key)
    os.environ["ORDINATE_API_KEY"] = key
    return key


def _keep_key(path: Path, new_key: str) -> str:
    """The key that an earlier start saved, or else the new one, which it saves."""
    path.touch(mode=0o600)
    if not path.read_text().strip():
        path.write_text(f"{new_key}\n")
    return path.read_text().strip()


def _share_metrics(store: Store) -> None:
    """With several workers, Prometheus's client counts in files, in a folder that starts empty."""
    folder = store.scratch.new_path()
    folder.mkdir()
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)


def _shown_key(settings: Settings, made_key: str | None) -> str | None:
    """A key that the operator set is never printed."""
    return "$ORDINATE_API_KEY" if settings.api_key else made_key


def _greeting(host: str, port: int, key: str | None, *, demo: bool) -> str:
    name = "localhost" if host in ("0.0.0.0", "::") else host
    url = f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"
    header = f' -H "Authorization: Bearer {key}"' if key else ""
    call = f"{url}/models/cars/predict -d '{DEMO_ROWS}'" if demo else f"{url}/models"
    return (
        f"Ordinate is at {url} and its API reference at {url}/docs. Try:\n\n  curl{header} {call}\n"
    )


def _run_uvicorn(host: str, port: int, workers: int, greeting: str) -> None:
    print(greeting, flush=True)
    # Having drained, uvicorn raises the signal again, which by default would skip all clean-up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    uvicorn.run(
        "app.main:app",
        host=host,
        port=port,
        workers=workers,
        ws="none",
        access_log=False,
        server_header=False,
        log_config=None,
        log_level="warning",
        timeout_graceful_shutdown=DRAIN_SECONDS,
        timeout_worker_healthcheck=WORKER_HEALTHCHECK_SECONDS,
    )
