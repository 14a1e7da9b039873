"""Datasets, models with their jobs, and aliases."""

import secrets

from alembic import op
from sqlalchemy import Column, Double, ForeignKey, Index, Integer, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    state = op.create_table(
        "state",
        Column("tag", Text, primary_key=True),
        Column("generation", Integer, nullable=False),
    )
    op.bulk_insert(state, [{"tag": secrets.token_hex(4), "generation": 0}])
    op.create_table(
        "datasets",
        Column("position", Integer, primary_key=True),
        Column("id", Text, nullable=False, unique=True),
        Column("name", Text),
        Column("created_at", Double, nullable=False),
        Column("file", Text, nullable=False),
        Column("profile", Text, nullable=False),
        Index("datasets_by_name", "name", "position"),
    )
    op.create_table(
        "models",
        Column("position", Integer, primary_key=True),
        Column("id", Text, nullable=False, unique=True),
        Column("name", Text),
        Column("status", Text, nullable=False),
        Column("progress", Double, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("finished_at", Double),
        Column("file", Text),
        Column("dataset_id", Text),
        Column("table_file", Text),
        Column("attempt", Integer, nullable=False),
        Column("crashes", Integer, nullable=False),
        Column("owner", Text),
        Column("lease_until", Double),
        Column("idempotency_key", Text, unique=True),
        Column("fingerprint", Text),
        Column("error_code", Text),
        Column("error_message", Text),
        Column("recipe", Text),
        Column("spec", Text, nullable=False),
        Column("report", Text, nullable=False),
        Column("history", Text),
        Index("models_by_name", "name", "position"),
        Index("models_by_status", "status", "position"),
    )
    op.create_table(
        "aliases",
        Column("position", Integer, primary_key=True),
        Column("name", Text, nullable=False, unique=True),
        Column("model_id", Text, ForeignKey("models.id"), nullable=False),
        Column("previous_id", Text),
    )
