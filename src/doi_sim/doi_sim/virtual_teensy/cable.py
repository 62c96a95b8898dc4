"""A pseudo-terminal behind a symbolic link, which comes and goes as a USB device does."""

import contextlib
import os
import select
import tty
from pathlib import Path

from doi_core.errors import InputError


class Cable:
    def __init__(self, link: Path) -> None:
        left_over = link.is_symlink() and link.readlink().parent == Path("/dev/pts")
        if os.path.lexists(link) and not left_over:
            raise InputError(f"{link} exists. Give the virtual Teensy a port that is not in use.")
        self._link = link
        self._ends: tuple[int, ...] = ()  # the board's, and the host's to keep the pty alive
        try:
            self.plug()
        except OSError as error:
            raise InputError(f"Cannot create the port {link}: {error.strerror}.") from None

    def plug(self) -> None:
        if self._ends:
            return
        self._ends = board, host = os.openpty()
        tty.setraw(host)
        os.set_blocking(board, False)
        self._link.unlink(missing_ok=True)
        self._link.symlink_to(os.ttyname(host))

    def unplug(self) -> None:
        if self._ends:
            self._link.unlink(missing_ok=True)
        ends, self._ends = self._ends, ()
        for end in ends:
            os.close(end)

    def wait(self, timeout: float) -> None:
        """Sleep until the host has sent something, at most `timeout` seconds."""
        select.select(self._ends[:1], [], [], timeout)

    def read(self) -> bytes:
        if not select.select(self._ends[:1], [], [], 0)[0]:
            return b""
        with contextlib.suppress(BlockingIOError):  # the host may flush in between
            return os.read(self._ends[0], 4096)
        return b""

    def write(self, data: bytes) -> None:
        if self._ends and data:
            with contextlib.suppress(BlockingIOError):  # nobody reads
                os.write(self._ends[0], data)
