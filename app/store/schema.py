"""The catalogue's tables. A change here needs a migration, and `REVISION` raised to its name."""

from sqlalchemy import Column, Double, ForeignKey, Index, Integer, MetaData, Table, Text

REVISION = "0002"

metadata = MetaData()

# One row.
state = Table(
    "state",
    metadata,
    # Starts the name of every file that this catalogue owns.
    Column("tag", Text, primary_key=True),
    # Counts the changes that model caches must notice.
    Column("generation", Integer, nullable=False),
)

# Times are seconds from 1970. `position` orders a list and is its cursor. JSON is kept as text.
datasets = Table(
    "datasets",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("name", Text),
    Column("created_at", Double, nullable=False),
    Column("file", Text, nullable=False),
    Column("profile", Text, nullable=False),
    Index("datasets_by_name", "name", "position"),
)

# A model's row is also its job: the unfinished rows are the queue.
models = Table(
    "models",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("name", Text),
    Column("status", Text, nullable=False),
    Column("progress", Double, nullable=False, default=0),
    Column("created_at", Double, nullable=False),
    Column("finished_at", Double),
    Column("file", Text),
    Column("dataset_id", Text),
    # Until the job ends: its dataset's file or, with no dataset, a file of its own.
    Column("table_file", Text),
    Column("attempt", Integer, nullable=False, default=0),
    Column("crashes", Integer, nullable=False, default=0),
    Column("owner", Text),
    Column("lease_until", Double),
    Column("idempotency_key", Text, unique=True),
    # Of the request that came with the key; null where that is not known.
    Column("fingerprint", Text),
    Column("error_code", Text),
    Column("error_message", Text),
    # The recipe as it was sent; `spec` has the defaults filled in.
    Column("recipe", Text),
    Column("spec", Text, nullable=False),
    Column("report", Text, nullable=False),
    # Of a job that has not ended ready. A ready model's is in its file.
    Column("history", Text),
    Index("models_by_name", "name", "position"),
    Index("models_by_status", "status", "position"),
)

aliases = Table(
    "aliases",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("model_id", Text, ForeignKey("models.id"), nullable=False),
    Column("previous_id", Text),
)
