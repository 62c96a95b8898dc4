"""Progress bars."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

Progress = Callable[[int], object]


def silent(count: int) -> None:
    """A `Progress` that shows nothing."""


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Progress]:
    """On a terminal, a bar that goes when it is done. In a log, a line every half minute."""
    watched = sys.stderr.isatty()
    pace = 0.2 if watched else 30
    with tqdm(
        desc=label, total=total, leave=False, mininterval=pace, maxinterval=pace, delay=pace
    ) as bar:
        yield bar.update
