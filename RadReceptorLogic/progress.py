"""How long work reports its progress, and how it is stopped."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""This is called with the share done, 0 to 1, and a short text. It may raise `Cancelled`."""


class Cancelled(BaseException):
    """This stops a job. It is no `Exception`, so that code which survives one bad case does not swallow it."""


def silent(share: float, text: str) -> None:
    """Report nothing. This is the default `Progress`."""


def part_of(progress: Progress, index: int, count: int) -> Progress:
    """Return the `Progress` for step `index` of `count` equal steps."""
    return lambda share, text: progress((index + share) / count, text)
