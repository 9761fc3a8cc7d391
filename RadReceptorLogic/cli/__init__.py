"""The `radreceptor` command."""

import os
import pkgutil
from importlib import import_module
from typing import Any

import click

from RadReceptorLogic import __version__
from RadReceptorLogic.cli import commands
from RadReceptorLogic.errors import describe


class _Commands(click.Group):
    """Turns every failure into a message without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if os.environ.get("RADRECEPTOR_DEBUG"):
                raise
            raise click.ClickException(describe(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Radiomic predictions on breast MRI. Research software, not a medical device."""


for _module in pkgutil.iter_modules(commands.__path__):
    main.add_command(import_module(f"{commands.__name__}.{_module.name}").command)
