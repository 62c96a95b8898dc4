"""The one error that users are meant to read, and the one that they are not."""

import os
import sys


class InputError(ValueError):
    """Something the user gave is unusable. The message names the cause and the valid values."""


def reader_gone() -> int:
    """End as shell tools do in `… | head`. Python would fail again, flushing at its exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 141  # 128 + SIGPIPE
