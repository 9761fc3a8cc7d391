"""Progress on a terminal."""

from collections.abc import Iterator
from contextlib import contextmanager

from RadReceptorLogic.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Show a bar on standard error, but only on a terminal, and only for work that takes a while."""
    from tqdm import tqdm

    with tqdm(total=1.0, disable=None, leave=False, delay=0.5, bar_format="{l_bar}{bar}| {remaining} left") as bar:

        def report(share: float, text: str) -> None:
            bar.set_description(text, refresh=False)
            bar.update(min(share, 1.0) - bar.n)

        yield report
