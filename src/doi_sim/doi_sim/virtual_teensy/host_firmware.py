"""The real firmware's logic, compiled for this computer."""

import ctypes
import functools
import os
import subprocess
import tempfile
from pathlib import Path

from ament_index_python.packages import get_package_share_directory

from doi_core.errors import InputError


class Pins(ctypes.Structure):
    """As in firmware/host/host_board.cpp."""

    _fields_ = [
        ("micros", ctypes.c_uint32),
        ("watchdog_fed_us", ctypes.c_uint32),
        ("encoders", ctypes.c_int32 * 2),
        ("duty", ctypes.c_int16 * 2),
        ("battery", ctypes.c_uint16),
        ("led", ctypes.c_uint8),
        ("imu_address", ctypes.c_uint8),
        ("imu_registers", ctypes.c_uint8 * 128),
        ("send_room", ctypes.c_uint32),
        ("sent_size", ctypes.c_uint32),
        ("sent", ctypes.c_uint8 * 64),
    ]


def compile_firmware(output: Path, *arguments: str | Path) -> None:
    """Compile the logic and the host's board, with further files and flags."""
    folder = Path(get_package_share_directory("mip_hw_bridge")) / "firmware"
    logic = folder / "lib" / "mip"
    sources = [*logic.glob("*.cpp"), folder / "host" / "host_board.cpp"]
    compiler = os.environ.get("CXX", "c++")
    command = [compiler, "-std=c++14", "-O1", "-I", logic, *sources, *arguments, "-o", output]
    try:
        subprocess.run(command, check=True, capture_output=True, text=True)
    except FileNotFoundError:
        raise InputError(f"The virtual Teensy needs the C++ compiler `{compiler}`.") from None
    except subprocess.CalledProcessError as error:
        raise InputError(f"The firmware does not compile:\n{error.stderr}") from None


@functools.cache
def _library() -> ctypes.CDLL:
    """Compiled afresh by each process, in a fraction of a second, so it is never out of date."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "firmware.so"
        compile_firmware(path, "-shared", "-fPIC")
        library = ctypes.CDLL(str(path))
    library.board_boot.argtypes = [ctypes.POINTER(Pins)]
    library.board_boot.restype = ctypes.c_void_p
    library.board_run.argtypes = [ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t]
    library.board_free.argtypes = [ctypes.c_void_p]
    return library


class HostFirmware:
    """One run of the firmware, from boot to reset."""

    _board = None

    def __init__(self, pins: Pins) -> None:
        self._pins, self._library = pins, _library()
        self._board = self._library.board_boot(pins)

    def run(self, data: bytes) -> bytes:
        """Run the loop at `pins.micros` with `data` from the host. Returns what it sends."""
        self._library.board_run(self._board, data, len(data))
        return bytes(self._pins.sent)[: self._pins.sent_size]

    def __del__(self) -> None:
        if self._board:
            self._library.board_free(self._board)
