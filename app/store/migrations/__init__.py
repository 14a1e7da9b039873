"""Brings a catalogue to this release's schema, and refuses one that is ahead of it."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from app.errors import Conflict
from app.store.schema import REVISION


def is_current(connection: Connection) -> bool:
    if not inspect(connection).has_table("alembic_version"):
        return False
    found: str = connection.execute(text("SELECT version_num FROM alembic_version")).scalar_one()
    if found > REVISION:
        raise Conflict(
            "store_too_new",
            f"The store was written by a newer release of Ordinate (schema {found}; this one "
            f"knows {REVISION}) and was left untouched. Upgrade Ordinate, or use another store.",
        )
    return found == REVISION


def upgrade(connection: Connection) -> None:
    """Runs inside the caller's transaction, so that a crash leaves the old schema whole."""
    # Imported here because most starts have nothing to migrate.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, REVISION)
