"""The `ordinate` command. Each command imports what it needs when it runs, so help is quick."""

from typing import Annotated

import typer

from app.cli import models, predict, store, train

cli = typer.Typer(
    name="ordinate",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        typer.echo(f"ordinate {version('ordinate')}")
        raise typer.Exit


@cli.callback()
def ordinate(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Turn a table into a regression model that you can trust in production."""


@cli.command()
def serve(
    host: Annotated[
        str, typer.Option(help="Address to listen on. Any but loopback needs a key, or makes one.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="Port to listen on.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Processes that answer requests.")] = 1,
    demo: Annotated[
        bool, typer.Option("--demo", help="Train a sample model, under the alias 'cars'.")
    ] = False,
) -> None:
    """Run the service. ORDINATE_* environment variables hold its settings."""
    from app.cli.serve import run_server

    run_server(host, port, workers, demo=demo)


cli.command()(train.train)
cli.command()(predict.predict)
cli.command()(predict.score)
cli.command()(models.models)
cli.command()(models.show)
cli.command()(models.alias)
cli.command()(models.cancel)
cli.command()(models.delete)
cli.command()(models.export)
cli.command("import")(models.import_model)
cli.add_typer(store.commands, name="store")
