"""`ordinate store`: commands that open stores themselves, and call no server."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from app.cli.terminal import fail, say

commands = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Work on a store, without a server."
)


@commands.command()
def copy(folder: Annotated[Path, typer.Argument(help="The local store to copy from.")]) -> None:
    """Copy a local store into the one that ORDINATE_STORE and ORDINATE_DATABASE_URL name.

    IDs and aliases are kept. Run it again to finish a copy that was cut short.
    """
    from app.cli.opening import open_store, read_settings
    from app.errors import OrdinateError
    from app.store.copying import copy_store

    settings = read_settings()
    if not (folder / "catalogue.db").is_file():
        fail(f"{folder} is not a store: it has no catalogue.db.")
    if "store" not in settings.model_fields_set:
        fail("Set ORDINATE_STORE, and ORDINATE_DATABASE_URL, to the store to copy into.")
    local = settings.model_copy(update={"store": str(folder), "database_url": None})
    with closing(open_store(local)) as source, closing(open_store(settings)) as destination:
        try:
            counts = copy_store(source, destination)
        except (OrdinateError, OSError) as error:
            fail(str(error))
    say("Copied " + ", ".join(f"{kind}: {count:,}" for kind, count in counts.items()))
