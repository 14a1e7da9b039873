"""The web page: static files, and the sample tables that it offers."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

from app.errors import NotFound
from app.settings import samples_folder

_WEB = Path(__file__).parents[2] / "web"

# Stated here because the system's own table may be wrong, and browsers refuse a mistyped module.
_MEDIA_TYPES = {
    ".css": "text/css",
    ".csv": "text/csv",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}

_POLICY = [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' blob:",  # plots are fetched with the key, then shown from memory
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # with no policy allowed, no string can become markup
    "trusted-types 'none'",
]

_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",  # an upgrade must never mix old and new modules
}


def _list_assets() -> dict[str, Path]:
    assets = {}
    for file in _WEB.rglob("*"):
        if file.suffix in _MEDIA_TYPES:
            assets[file.relative_to(_WEB).as_posix()] = file
    for file in samples_folder().glob("*.csv"):
        assets[f"samples/{file.name}"] = file
    return assets


# A request can only name an entry of this table, never a path.
_ASSETS = _list_assets()

router = APIRouter(include_in_schema=False)


@router.api_route("/", methods=["GET", "HEAD"])
async def index() -> FileResponse:
    return FileResponse(_WEB / "index.html", headers=_HEADERS, media_type="text/html")


@router.api_route("/assets/{name:path}", methods=["GET", "HEAD"])
async def asset(name: str) -> FileResponse:
    file = _ASSETS.get(name)
    if file is None:
        raise NotFound("asset_not_found", f"The web page has no file {name!r:.80}; reload it.")
    return FileResponse(file, headers=_HEADERS, media_type=_MEDIA_TYPES[file.suffix])
