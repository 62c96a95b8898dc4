"""A million damaged frames through each parser."""

import math
import random
import struct
import subprocess
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
from cobs import cobs

from doi_sim.virtual_teensy.host_firmware import compile_firmware
from mip_hw_bridge.framed.frames import CommandFrame, ReportParser, encode
from mip_hw_bridge.thesis.frames import StateParser

DAMAGED = 1_000_000
KINDS = 1000  # of whole frames, numbered; the frames that get damaged are numbered KINDS


def report_frame(number, version=1):
    filler = random.Random(number).choices([0, 0, 1, 255, 77], k=40)
    payload = struct.pack("<BBI", version, 1, number) + bytes(filler)
    return b"\0" + cobs.encode(payload + struct.pack("<I", zlib.crc32(payload))) + b"\0"


def command_frame(number):
    return encode(CommandFrame(number * 67, number, True, (number, -number), (0, 0, 127), 3000))


def damage(frame, rng):
    """Damage between the delimiters, so that what is left is never a whole frame."""
    inside = len(frame) - 2
    at = 1 + int(rng.random() * inside)
    kind = int(rng.random() * 6)
    if kind == 0:
        return frame[:at] + bytes([frame[at] ^ 1 << int(rng.random() * 8)]) + frame[at + 1 :]
    if kind == 1:  # a byte is lost
        return frame[:at] + frame[at + 1 :]
    if kind == 2:  # the end is cut off
        return frame[:at]
    if kind == 3:  # the start is cut off
        return b"\0" + frame[at + 1 :]
    if kind == 4:  # two run together
        return frame[:-1] + frame[1:]
    return b"\0" + rng.randbytes(2 * at)


def damaged_stream(make_frame):
    """Returns the bytes, and the numbers of the whole frames that follow one to three damaged."""
    rng = random.Random(0)
    whole, victim = [make_frame(number) for number in range(KINDS)], make_frame(KINDS)
    pieces, numbers = [], []
    for count in range(DAMAGED):
        pieces.append(damage(victim, rng))
        if count % 6 in (0, 2, 5):
            numbers.append(len(numbers) % KINDS)
            pieces.append(whole[numbers[-1]])
    return b"".join(pieces), numbers


def test_the_hosts_parser_finds_every_whole_frame_and_nothing_else():
    stream, numbers = damaged_stream(report_frame)
    counts, rng = Counter(), random.Random(1)
    parser, found, position = ReportParser(counts), [], 0
    while position < len(stream):
        size = rng.choice((1, 7, 53, 512, 4096))
        found += [report.sequence for report in parser.feed(stream[position : position + size])]
        position += size
    assert found == numbers
    assert counts["bad frames"] > 0.9 * DAMAGED


def test_the_firmwares_parser_does_the_same_under_sanitizers(tmp_path):
    flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    flags += ["-Wall", "-Wextra", "-Werror"]
    compile_firmware(tmp_path / "parse", Path(__file__).parent / "parse_commands.cpp", *flags)
    stream, numbers = damaged_stream(command_frame)
    result = subprocess.run(tmp_path / "parse", input=stream, capture_output=True, timeout=200)
    assert result.returncode == 0, result.stderr.decode()
    assert np.frombuffer(result.stdout, "<u4").tolist() == numbers


def test_the_thesis_parser_takes_the_whole_state_after_each_damaged_one():
    state = (0.5, -0.25, 7.0, 0.125, 1.5, -0.75, 2.0)
    whole = struct.pack("<7f", *state)
    rng, parser = random.Random(2), StateParser(Counter())
    for count in range(DAMAGED):
        at = 1 + int(rng.random() * 27)
        kind = count % 4
        spoilt = (whole[:at], whole[at:], whole + whole[:at], None)[kind] or rng.randbytes(28)
        taken = parser.feed(count * 0.02, spoilt)
        # Without a checksum, random bytes now and then pass for a state, but never a wild one.
        assert taken is None or (kind == 3 and math.isfinite(sum(taken)) and abs(taken.tilt) < 7)
        assert parser.feed(count * 0.02 + 0.01, whole) == state


def test_a_thesis_state_may_arrive_in_pieces():
    whole, parser = struct.pack("<7f", *range(7)), StateParser(Counter())
    assert parser.feed(0.0, whole[:16]) is None
    assert parser.feed(0.008, whole[16:]) == tuple(range(7))


def test_an_endless_frame_is_one_bad_frame():
    counts = Counter()
    parser = ReportParser(counts)
    for _ in range(10_000):
        assert parser.feed(b"AT+CGMI\r" * 512) == []
    assert [report.sequence for report in parser.feed(report_frame(5))] == [5]
    assert counts["bad frames"] == 1


def test_another_version_is_noticed_and_not_read():
    parser = ReportParser(Counter())
    assert parser.feed(report_frame(1, version=2)) == []
    assert parser.foreign_version == 2
