"""The commands put together, and what becomes of their errors."""

import atexit
import functools
import gc
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from .. import __version__
from .._messages import message_of
from . import console
from .arguments import with_option_groups
from .commands import demo, estimate, evaluate, export, fit, inspect, outliers, predict

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for command in (
    demo.demo,
    inspect.inspect,
    fit.fit,
    predict.predict,
    evaluate.evaluate,
    export.export,
    estimate.estimate,
    outliers.outliers,
):
    app.command()(with_option_groups(command))


def _show_version(asked: bool) -> None:
    if asked:
        console.show(f"bagwood {__version__}")
        raise typer.Exit


@app.callback()
def _bagwood(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """From a table to a random forest, its predictions and a report.

    Examples:
      bagwood demo
      bagwood fit fruit.csv --target quality -o fruit.bagwood
      bagwood predict fruit.bagwood new.csv -o predictions.csv
    """


def main() -> None:
    """The ``bagwood`` program."""
    # The imports make very many lasting objects. Searching them for garbage, while they load and
    # again at the exit, would take a third of the time of a small fit.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    # A kill or a closed terminal ends the program in order, so that no temporary file is left.
    for stop in signal.Signals:
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    run()


def run(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit. Bad input ends in a short message and the status 1."""
    warn_once = functools.cache(functools.partial(console.tell, "Warning"))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda warning, *_: warn_once(message_of(warning))
            # A pattern such as 'parts/*.parquet' is one table, so it must arrive unexpanded.
            app(arguments, prog_name="bagwood", windows_expand_args=False)
    except OSError as error:
        cause = error.strerror or message_of(error)
        _fail(f"{error.filename}: {cause}" if error.filename else cause)
    except MemoryError as error:
        _fail(message_of(error) or "There is not enough memory. Use fewer trees, rows or columns.")
    except (ValueError, TypeError, ImportError, NotImplementedError) as error:
        _fail(message_of(error))


def _fail(message: str) -> None:
    console.tell("Error", message)
    sys.exit(1)
