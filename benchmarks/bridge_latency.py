"""Bytes in to bytes out: ./run python benchmarks/bridge_latency.py [--seconds 60] [NAME:=VALUE...]

This process is the virtual Teensy, and `mip up backend:=teensy` balances it. Each report is timed
from its write on the pty to the read of the command that echoes it, so the figure covers parsing,
estimation, both DDS hops and the policy. Reports that are never answered count as infinitely late.
"""

import argparse
import math
import struct
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from cobs import cobs
from tqdm import tqdm

from doi_ros.running import run_in_real_time
from doi_sim.virtual_teensy.teensy import VirtualTeensy
from mip_hw_bridge.framed.frames import ReportParser

TARGET_MS = 3.0


class Stopwatch:
    """Taps the virtual Teensy's cable."""

    def __init__(self, teensy: VirtualTeensy) -> None:
        self.sent: list[tuple[float, bytes]] = []
        self.received: list[tuple[float, bytes]] = []
        self._read, self._write = teensy.cable.read, teensy.cable.write
        teensy.cable.read, teensy.cable.write = self.read, self.write

    def read(self) -> bytes:
        if data := self._read():
            self.received.append((time.perf_counter(), data))
        return data

    def write(self, data: bytes) -> None:
        if data:
            self.sent.append((time.perf_counter(), data))
        self._write(data)

    def latencies_ms(self) -> np.ndarray:
        """Of the reports that were sent while the motors were on."""
        answered: dict[int, float] = {}
        for moment, data in self.received:
            for frame in filter(None, data.split(b"\0")):
                answered.setdefault(struct.unpack_from("<I", cobs.decode(frame), 4)[0], moment)
        parser = ReportParser(Counter())
        return 1e3 * np.array(
            [
                answered.get(report.time_us, math.inf) - moment
                for moment, data in self.sent[:-10]
                for report in parser.feed(data)
                if report.motors_on
            ]
        )


def run_for(teensy: VirtualTeensy, seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        teensy.wait()
        teensy.follow_wall_clock()


def arm(teensy: VirtualTeensy, system: subprocess.Popen) -> None:
    for _ in range(10):
        run_for(teensy, 2)
        if system.poll() is not None:
            break
        request = subprocess.Popen(["chrt", "--other", "0", "mip", "arm"])
        while request.poll() is None:
            run_for(teensy, 0.1)
        if request.returncode == 0:
            return
    sys.exit("the robot could not be armed")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("arguments", nargs="*", help="further arguments for `mip up`")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        teensy = VirtualTeensy("mip", Path(folder) / "port")
        arguments = ["backend:=teensy", f"port:={folder}/port", "viewer:=false"]
        system = subprocess.Popen(["mip", "up", *arguments, *options.arguments])
        try:
            print(f"real-time scheduling: {'on' if run_in_real_time() else 'not allowed'}")
            arm(teensy, system)
            stopwatch = Stopwatch(teensy)
            for _ in tqdm(range(options.seconds), unit="s", disable=None):
                run_for(teensy, 1)
        finally:
            system.terminate()
            system.wait()
            teensy.close()

    latencies = stopwatch.latencies_ms()
    if len(latencies) < len(stopwatch.sent) - 10:
        print(f"disarmed after {len(latencies)} of {len(stopwatch.sent)} steps")
        return 1
    p50, p99, worst = np.percentile(latencies, [50, 99, 100], method="higher")
    print(f"{len(latencies)} steps: median {p50:.2f} ms, p99 {p99:.2f} ms, worst {worst:.2f} ms")
    print(f"p99 under {TARGET_MS:g} ms: {'yes' if p99 < TARGET_MS else 'NO'}")
    return 0 if p99 < TARGET_MS else 1


if __name__ == "__main__":
    sys.exit(main())
