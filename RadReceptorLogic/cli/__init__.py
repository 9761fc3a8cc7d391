"""The `radreceptor` command."""

import os
import pkgutil
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from RadReceptorLogic import __version__
from RadReceptorLogic.cli import commands
from RadReceptorLogic.errors import describe

UNQUOTED = {
    r"^Got unexpected extra argument.*": "Got an unexpected extra argument. Put the name of an option before each.",
    r"^No such command.*": "No such command.",
    r"^No such option(?!:? '?--?[a-z0-9-]{1,24}'?\.?$).*": "No such option.",
    r"""^['"].*['"] is not """: "it is not ",
}
"""The parser quotes what was typed, which may be a path. These patterns find that, and give other words for it."""


@contextmanager
def _plain_messages(arguments: Sequence[str] = ()) -> Iterator[None]:
    """Turn every failure into a message with neither a traceback nor a path."""
    try:
        yield
    except click.UsageError as error:
        for pattern, words in UNQUOTED.items():
            vars(error)["message"] = re.sub(pattern, words, error.message, flags=re.DOTALL)
        raise
    except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
        raise
    except Exception as error:
        if os.environ.get("RADRECEPTOR_DEBUG"):
            raise
        message = describe(error)
        for argument in arguments:  # A message may quote a column's name, for which a path was given by mistake.
            if Path(argument).is_absolute() or (len(Path(argument).parts) > 1 and os.path.lexists(argument)):
                message = message.replace(repr(argument), "(a path)")
        raise click.ClickException(message) from None


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _plain_messages():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _plain_messages(list(ctx.args)):
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Radiomic predictions on breast MRI. Research software, not a medical device."""


for _module in pkgutil.iter_modules(commands.__path__):
    main.add_command(import_module(f"{commands.__name__}.{_module.name}").command)
