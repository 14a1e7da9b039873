"""The IDs of datasets and models."""

import re
import secrets

# What an ID or an alias looks like. Other text names nothing, and is kept away from the database.
REFERENCE = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(8)}"
