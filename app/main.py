"""The ASGI application, for `uvicorn app.main:app`."""

from app.api.factory import create_app
from app.settings import Settings

app = create_app(Settings())
