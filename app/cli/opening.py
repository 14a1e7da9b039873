"""Reads the settings and opens the store, or ends the command with the reason why not."""

import importlib
import sys

from pydantic import ValidationError
from sqlalchemy.exc import ArgumentError

from app.errors import OrdinateError
from app.settings import Settings
from app.store.store import Store


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        name = f"ORDINATE_{fault['loc'][0]}".upper() if fault["loc"] else "A setting"
        sys.exit(f"{name} is not usable: {fault['msg'].removeprefix('Value error, ')}.")


def open_store(settings: Settings) -> Store:
    try:
        store = Store(settings)
        store.prepare()
        if settings.dask_scheduler:
            importlib.import_module("distributed")
    except ModuleNotFoundError as error:
        sys.exit(f'These settings need {error.name}; install with pip install ".[cluster]".')
    except ArgumentError:
        sys.exit("ORDINATE_DATABASE_URL is not usable: write postgresql://USER:PASSWORD@HOST/NAME.")
    except (OrdinateError, OSError) as error:
        # The driver's words tell a wrong password from a wrong host, and never hold the former.
        reason = getattr(error.__cause__, "orig", "")
        sys.exit(f"Cannot use the store {settings.store}: {error} {reason}".strip())
    return store
