"""How much one request may hold."""

from starlette.types import Message, Receive

from app.errors import TooLarge
from app.settings import MEGABYTE, Settings


def check_size(size: int, settings: Settings, *, is_json: bool) -> None:
    if is_json and size > settings.max_json_mb * MEGABYTE:
        raise TooLarge(
            "body_too_large",
            f"A JSON body may hold {settings.max_json_mb:g} MB (ORDINATE_MAX_JSON_MB); send the "
            "rows as a CSV, Parquet or JSON Lines file, or in several requests.",
        )
    if not is_json and size > settings.max_upload_mb * MEGABYTE:
        raise TooLarge(
            "body_too_large",
            f"A file may hold {settings.max_upload_mb:g} MB; send a smaller one (Parquet is "
            "compact), or raise ORDINATE_MAX_UPLOAD_MB.",
        )


def check_rows(count: int, settings: Settings) -> None:
    if count > settings.max_rows:
        raise TooLarge(
            "too_many_rows",
            f"One request may hold {settings.max_rows:,} rows (ORDINATE_MAX_ROWS); send them in "
            "several requests, or train from an uploaded dataset.",
        )


def limit_body(receive: Receive, headers: dict[bytes, bytes], settings: Settings) -> Receive:
    """Refuses a stated length at once, and a chunked body as soon as it passes the limit."""
    is_json = headers.get(b"content-type", b"").startswith(b"application/json")
    if b"transfer-encoding" not in headers and b"content-length" in headers:
        check_size(int(headers[b"content-length"]), settings, is_json=is_json)
        return receive
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        check_size(received, settings, is_json=is_json)
        return message

    return counting
