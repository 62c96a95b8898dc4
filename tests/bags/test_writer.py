"""The bags that we write, as other libraries read them."""

import json
import tracemalloc

import numpy as np
import pytest
from ament_index_python import get_package_share_path
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader
from synthetic import COMMAND, STATE, messages, random_arrays

from doi_control.recording.channels import describe
from doi_control.recording.writer import BagWriter
from doi_core.bags import read_run
from doi_core.errors import InputError

TRUTH = random_arrays(100)
CHANNELS = {STATE: describe("/mip/state", STATE), COMMAND: describe("/mip/command", COMMAND)}


def fill(writer):
    for i, (_, kind, time, data) in enumerate(messages(**TRUTH), 1):
        writer.write(CHANNELS[kind], time, time, data)
        if i % 10 == 0:
            writer.flush()


def test_a_split_bag_opens_in_rosbags_and_mcap(tmp_path):
    writer = BagWriter(tmp_path / "bag", flushes_per_file=5)
    fill(writer)
    writer.close()
    with AnyReader([tmp_path / "bag"]) as reader:
        decoded = [reader.deserialize(data, c.msgtype) for c, _, data in reader.messages()]
        assert reader.message_count == 200 and reader.duration == pytest.approx(0.9905e9)
    assert [state.tilt for state in decoded[::2]] == TRUTH["states"][:, 3].tolist()
    assert [command.lam for command in decoded[1::2]] == TRUTH["lambdas"].tolist()
    files = list((tmp_path / "bag").glob("*.mcap"))
    assert len(files) == 4
    for file in files:
        with file.open("rb") as stream:
            assert len(list(make_reader(stream, validate_crcs=True).iter_messages())) == 50


def test_what_was_flushed_is_readable_without_a_close(tmp_path):
    writer = BagWriter(tmp_path)
    fill(writer)
    np.testing.assert_array_equal(read_run(tmp_path).commands, TRUTH["commands"])
    writer.close()


def test_memory_does_not_grow_from_file_to_file(tmp_path):
    writer = BagWriter(tmp_path, flushes_per_file=100)
    used = []
    tracemalloc.start()
    for _ in range(8):
        for _ in range(100):
            writer.write(CHANNELS[STATE], 1, 1, bytes(100))
            writer.flush()
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    writer.close()
    assert used[-1] - used[1] < 30_000  # An index that was kept would take ten times this.


@pytest.mark.parametrize("kind", [STATE, "doi_msgs/msg/Status", "nav_msgs/msg/Odometry"])
def test_type_hashes_are_those_that_ros_generated(kind):
    package, _, name = kind.split("/")
    description = get_package_share_path(package) / f"msg/{name}.json"
    if not description.exists():
        pytest.skip("this ROS release has no type hashes")
    hashes = {
        h["type_name"]: h["hash_string"] for h in json.loads(description.read_text())["type_hashes"]
    }
    assert describe("/topic", kind).type_hash == hashes[kind]


def test_nothing_is_overwritten(tmp_path):
    BagWriter(tmp_path / "bag").close()
    (tmp_path / "file").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for name, text in [("bag", "exists"), ("file", "exists"), ("file/bag", "not a writable")]:
        with pytest.raises(InputError, match=text):
            BagWriter(tmp_path / name)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before
