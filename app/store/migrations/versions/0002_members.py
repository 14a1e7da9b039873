"""`auto`'s members become ordinary estimators, and requests get new options."""

import json

from alembic import op
from sqlalchemy import column, select, table, update

from app.store.version1 import upgraded_spec

revision = "0002"
down_revision = "0001"

models = table("models", *map(column, ["id", "recipe", "spec", "report", "fingerprint"]))


def upgrade() -> None:
    connection = op.get_bind()
    with_members = select(models).where(models.c.spec.contains('"members":[{'))
    for row in connection.execute(with_members).all():
        rows = json.loads(row.report).get("rows", {}).get("train")
        upgraded = {
            "spec": _upgraded(row.spec, rows),
            "recipe": row.recipe and _upgraded(row.recipe, rows),
        }
        connection.execute(update(models).where(models.c.id == row.id), upgraded)
    # These covered every default, so no request would match one now.
    connection.execute(update(models).values(fingerprint=None))


def _upgraded(spec: str, rows: int | None) -> str:
    return json.dumps(upgraded_spec(json.loads(spec), rows))
