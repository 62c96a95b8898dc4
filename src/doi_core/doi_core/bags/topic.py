"""What the storage readers have in common."""

from collections.abc import Callable
from dataclasses import dataclass

MAX_RECORD_BYTES = 1 << 30


@dataclass(frozen=True)
class Topic:
    """A recorded topic. `definition` is its .msg text, or empty where the bag has none."""

    name: str
    message_type: str
    definition: str


Sink = Callable[[int, bytes], None]
"""Takes one message: the time when it was recorded [ns] and its serialised bytes."""

Subscribe = Callable[[Topic], Sink | None]
"""Is shown each topic of a file, and returns a sink for those that it wants."""


class DamageError(Exception):
    """Part of a file is missing or corrupt. All the messages that could be read were delivered."""
