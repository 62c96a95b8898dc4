"""The person at the keyboard, and the wall clock."""

import os
import select
import sys
import termios
import time

from doi_core.errors import InputError
from mip_hw_bridge.port import Port


class Console:
    """Never blocks on the keyboard, since the link must be served while the person works."""

    def now(self) -> float:
        return time.monotonic()

    def wait(self, port: Port) -> None:
        port.wait(0.005)

    def say(self, text: str) -> None:
        print(text, flush=True)

    def ask(self, text: str) -> None:
        if sys.stdin.isatty():
            termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed ahead is no answer
        print(f"> {text} ", end="", flush=True)

    def reply(self) -> str | None:
        """The line typed since `ask`, or None while there is none."""
        if not select.select([sys.stdin], [], [], 0)[0]:
            return None
        line = b""
        while not line.endswith(b"\n"):
            byte = os.read(sys.stdin.fileno(), 1)  # unbuffered, or `select` would miss lines
            if not byte and not line:
                raise InputError("The input ended. `mip check` needs someone to answer it.")
            line += byte or b"\n"
        return line.decode(errors="replace").strip()
