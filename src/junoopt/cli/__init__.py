"""Options in, tables and progress out. Each command imports its work, so `--help` stays quick."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

import junoopt
from junoopt.cli import bookkeeping, evaluation, figures, hits, models, results, studies, workspaces
from junoopt.errors import InputError, StudyError
from junoopt.progress import say
from junoopt.startup import tune_process

app = typer.Typer(
    help="Boosted-tree studies for particle physics: from a YAML file to a registered model.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
COMMANDS: dict[str, Callable[..., None]] = {
    "init": workspaces.init,
    "columns": studies.columns,
    "check": studies.check,
    "run": studies.run,
    "list": results.list_studies,
    "show": results.show,
    "diff": results.diff,
    "report": figures.report,
    "ui": workspaces.ui,
    "predict": models.predict,
    "evaluate": evaluation.evaluate,
    "export": models.export,
    "promote": bookkeeping.promote,
    "delete": bookkeeping.delete,
    "push": bookkeeping.push,
    "display": figures.display,
    "simulate": hits.simulate,
    "features": hits.features,
    "cache": workspaces.cache,
    "schema": workspaces.schema,
}
for name, command in COMMANDS.items():
    app.command(name)(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(junoopt.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    tune_process()
    try:
        app(prog_name="junoopt")
    except (InputError, StudyError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except MemoryError as error:
        say(f"Error: out of memory. {error}".strip())
        sys.exit(1)
