"""Output that never keeps a node waiting.

A write to a terminal waits after Ctrl-S, and one to a pipe or a file while its reader or disk does.
ROS's logger holds Python's lock meanwhile, so logging from another thread would not help.
"""

import fcntl
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

_BUFFER_BYTES = 2**20  # of lines that wait. More are dropped
_LAST_CALL = 1.0  # [s] for those that still wait at the end


@contextmanager
def never_waiting(stream: TextIO) -> Iterator[None]:
    """Meanwhile, all that Python or C writes to `stream` goes through a pipe to a thread."""
    descriptor = stream.fileno()
    real = os.dup(descriptor)
    outlet, inlet = os.pipe()
    with suppress(PermissionError):  # the system may allow only its usual 64 KiB
        fcntl.fcntl(inlet, fcntl.F_SETPIPE_SZ, _BUFFER_BYTES)
    os.set_blocking(inlet, False)
    os.dup2(inlet, descriptor)
    os.close(inlet)
    thread = threading.Thread(target=_pass_on, args=(outlet, real), daemon=True)
    thread.start()
    try:
        yield
    finally:
        with suppress(BlockingIOError):
            stream.flush()
        os.dup2(real, descriptor)
        thread.join(_LAST_CALL)


def _pass_on(outlet: int, real: int) -> None:
    while data := os.read(outlet, _BUFFER_BYTES):
        with suppress(OSError):  # a terminal that was closed must not end the node
            while data:
                data = data[os.write(real, data) :]


def keep_colours() -> None:
    """ROS colours its lines only for a terminal, which the pipe hides from it."""
    if sys.stderr.isatty():
        os.environ.setdefault("RCUTILS_COLORIZED_OUTPUT", "1")
