"""Bags in every shape give back the numbers that went in."""

import shutil
import sqlite3
import subprocess
import sys

import numpy as np
import pytest
import yaml
from mcap.writer import CompressionType, Writer
from rosbags.typesys import get_types_from_msg
from synthetic import (
    EPOCH,
    STATE,
    event,
    log_line,
    messages,
    motors_off,
    random_arrays,
    typestore,
    write_messages,
)

from doi_core.bags import messages as known
from doi_core.bags import read_run
from doi_core.errors import InputError

COUNT = 600
TRUTH = random_arrays(COUNT)
ITEMS = messages(**TRUTH)
CHATTER = ("/chatter", "std_msgs/msg/String", ITEMS[0][2], b"\0\1\0\0\3\0\0\0hi\0")


def assert_truth(run, rows=slice(None)):
    """The very last state may have lost its command."""
    np.testing.assert_array_equal(run.states, TRUTH["states"][rows])
    np.testing.assert_array_equal(run.sequences, np.arange(1, COUNT + 1)[rows])
    np.testing.assert_allclose(run.times, (run.sequences - run.sequences[0]) * 0.01)
    assert run.answered[:-1].all()
    for name in ("commands", "goals", "lambdas"):
        np.testing.assert_array_equal(
            getattr(run, name)[run.answered], TRUTH[name][rows][run.answered]
        )


def write_mcap(path, items, definition=None, **options):
    with path.open("wb") as stream:
        writer = Writer(stream, chunk_size=4096, **options)
        writer.start("ros2")
        channels = {}
        for topic, kind, time, data in items:
            if topic not in channels:
                text = typestore().generate_msgdef(kind, ros_version=2)[0]
                text = definition(text) if definition else text
                schema = writer.register_schema(kind, "ros2msg", text.encode())
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            writer.add_message(channels[topic], time, data, time)
        writer.finish()
    return path


def write_humble(path, items, pragma="journal_mode=MEMORY"):
    """The tables of Humble's sqlite3 plugin, which hold no message definitions."""
    database = sqlite3.connect(path)
    database.executescript(f"""
        PRAGMA {pragma};
        CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT, type TEXT,
                            serialization_format TEXT, offered_qos_profiles TEXT);
        CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER,
                              data BLOB);
        CREATE INDEX timestamp_idx ON messages (timestamp);""")
    keys = {topic: i for i, topic in enumerate(dict.fromkeys(item[:2] for item in items), 1)}
    database.executemany(
        "INSERT INTO topics VALUES (?, ?, ?, 'cdr', '')", [(i, *t) for t, i in keys.items()]
    )
    database.executemany(
        "INSERT INTO messages VALUES (NULL, ?, ?, ?)", [(keys[m[:2]], *m[2:]) for m in items]
    )
    database.commit()
    return database


@pytest.mark.parametrize("metadata", ["kept", "missing", "garbled"])
@pytest.mark.parametrize(
    ("storage", "compression"),
    [("mcap", mode) for mode in ("none", "storage", "file", "message")]
    + [("sqlite3", mode) for mode in ("none", "file", "message")],
)
def test_storages_and_compressions(tmp_path, storage, compression, metadata):
    bag = write_messages(tmp_path / "bag", [CHATTER, *ITEMS], storage, compression)
    bag = bag.rename(tmp_path / "my bag #1? 100%")
    if metadata == "missing":
        (bag / "metadata.yaml").unlink()
    elif metadata == "garbled":
        (bag / "metadata.yaml").write_bytes(b"rosbag2_bagfile_information: [\xff\0")
    run = read_run(bag)
    assert_truth(run)
    assert run.answered.all() and run.armed.all() and not run.warnings


@pytest.mark.parametrize(
    "message", [known.STATE, known.COMMAND, known.EVENT, known.MOTORS, known.STATUS]
)
def test_the_definitions_for_humble_are_those_of_doi_msgs(message):
    for name, fields in get_types_from_msg(message.definition, message.message_type).items():
        assert fields[1] == typestore().fielddefs[name][1]  # Constants take no bytes.


def test_humble_sqlite(tmp_path):
    write_humble(tmp_path / "bag_0.db3", ITEMS).close()
    assert_truth(read_run(tmp_path))


def test_sqlite_of_a_killed_recorder_is_read_from_its_log_and_left_alone(tmp_path):
    (live := tmp_path / "live").mkdir()
    database = write_humble(live / "bag_0.db3", ITEMS, "journal_mode=WAL")
    bag = shutil.copytree(live, tmp_path / "bag")
    database.close()
    before = {file: file.read_bytes() for file in bag.iterdir()}
    assert len(before[bag / "bag_0.db3"]) < len(before[bag / "bag_0.db3-wal"])
    assert_truth(read_run(bag))
    assert {file: file.read_bytes() for file in bag.iterdir()} == before


def split(folder):
    """Twelve files, with cuts that part states from their commands."""
    for i in range(12):
        write_mcap(folder / f"bag_{i}.mcap", ITEMS[101 * i : 101 * (i + 1)])


def test_split_files_are_read_in_numeric_order(tmp_path):
    split(tmp_path)
    assert_truth(read_run(tmp_path))


def test_missing_and_stray_files_are_named(tmp_path):
    split(tmp_path)
    paths = [f"bag/bag_{i}.mcap" for i in range(12)]
    content = {"rosbag2_bagfile_information": {"version": 99, "relative_file_paths": paths}}
    (tmp_path / "metadata.yaml").write_text(yaml.safe_dump(content))
    (tmp_path / "bag_11.mcap").rename(tmp_path / "copy.mcap")
    run = read_run(tmp_path / "metadata.yaml")
    assert_truth(run, slice(556))
    assert "bag_11.mcap" in run.warnings[0] and "copy.mcap" in run.warnings[1]


def test_interrupted_compression_reads_the_plain_file_once(tmp_path):
    write_mcap(tmp_path / "bag_0.mcap", ITEMS)
    (tmp_path / "bag_0.mcap.zstd").write_bytes(b"\x28\xb5\x2f\xfd")
    assert_truth(read_run(tmp_path))


@pytest.mark.parametrize("kind", ["none", "lz4", "zstd", "unchunked", "one chunk", "sqlite"])
def test_a_cut_off_file_gives_what_came_before_the_cut(tmp_path, kind):
    if kind == "sqlite":
        write_humble(file := tmp_path / "bag.db3", ITEMS).close()
    elif kind == "one chunk":
        file = write_messages(tmp_path / "bag", ITEMS) / "bag.mcap"
    elif kind == "unchunked":
        file = write_mcap(tmp_path / "bag.mcap", ITEMS, use_chunking=False)
    else:
        file = write_mcap(tmp_path / "bag.mcap", ITEMS, compression=CompressionType[kind.upper()])
    whole = file.read_bytes()
    assert_truth(read_run(file))
    for share in np.random.default_rng(1).uniform(0.3, 0.95, 8):
        file.write_bytes(whole[: int(share * len(whole))])
        run = read_run(file)
        assert len(run.times) > (share - 0.12) * COUNT
        assert_truth(run, slice(len(run.times)))
        assert "cut off" in run.warnings[0] or len(run.times) == COUNT


def test_a_corrupt_chunk_is_skipped_and_reported(tmp_path):
    file = write_mcap(tmp_path / "bag.mcap", ITEMS, compression=CompressionType.NONE)
    file.write_bytes(file.read_bytes().replace(TRUTH["states"][300, 0].tobytes(), bytes(8)))
    run = read_run(file)
    assert COUNT - 20 < len(run.times) < COUNT and "1 corrupt" in run.warnings[0]
    np.testing.assert_array_equal(run.states, TRUTH["states"][run.sequences - 1])


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("mcap", "none"), ("mcap", "storage"), ("mcap", "file"), ("sqlite3", "message")],
)
def test_random_damage_never_ends_in_a_traceback(tmp_path, storage, compression):
    bag = write_messages(tmp_path / "bag", ITEMS[:40], storage, compression)
    (file,) = bag.glob("bag.*")
    whole, rng, outcomes = file.read_bytes(), np.random.default_rng(2), set()
    for _ in range(40):
        data = np.frombuffer(whole, np.uint8).copy()
        data[rng.integers(len(data), size=5)] = rng.integers(256, size=5)
        file.write_bytes(data[: rng.choice([len(data), rng.integers(len(data))])].tobytes())
        try:
            outcomes.add(len(read_run(bag).times))
        except InputError:
            outcomes.add("refused")
    assert "refused" in outcomes


def test_frames_of_any_length_and_both_byte_orders(tmp_path):
    variants = [
        messages(**TRUTH, frame=frame, little_endian=order)
        for frame, order in [("", True), ("odom", False), ("map", True), ("robot_é/odom", True)]
    ]
    items = [variants[i % 7 % 4][i] for i in range(2 * COUNT)]
    assert_truth(read_run(write_messages(tmp_path / "bag", items)))


def test_a_later_message_with_more_fields_is_read_by_its_own_definition(tmp_path):
    items = [(*item[:3], item[3] + b"\2\0\0\0\1\2") for item in ITEMS]
    longer = write_mcap(
        tmp_path / "bag.mcap", items, lambda text: text.replace("=", "uint8[] more\n=", 1)
    )
    assert_truth(read_run(longer))
    renamed = write_mcap(tmp_path / "old.mcap", ITEMS, lambda t: t.replace("tilt_rate", "rate"))
    with pytest.raises(InputError, match="lacks tilt_rate"):
        read_run(renamed)


def test_repeated_lost_and_early_messages(tmp_path):
    items = ITEMS[:20] + ITEMS[18:41] + ITEMS[42:60] + [ITEMS[61], ITEMS[60]] + ITEMS[63:]
    run = read_run(write_mcap(tmp_path / "bag.mcap", items))
    rows = np.delete(np.arange(COUNT), 31)
    np.testing.assert_array_equal(run.states, TRUTH["states"][rows])
    assert np.flatnonzero(~run.answered).tolist() == [20]
    assert run.commands[20].tolist() == [0, 0] and run.lambdas[20] == TRUTH["lambdas"][19]
    np.testing.assert_array_equal(run.commands[21:], TRUTH["commands"][rows][21:])


def test_a_state_repeated_with_a_new_stamp_counts_once(tmp_path):
    topic, kind, time, data = ITEMS[0]
    early = typestore().deserialize_cdr(data, kind)
    early.header.stamp.sec -= 1
    items = [(topic, kind, time - 10**9, typestore().serialize_cdr(early, kind)), *ITEMS]
    assert_truth(read_run(write_messages(tmp_path / "bag", items)))


def test_a_restarted_simulator_reuses_stamps_and_sequence_numbers(tmp_path):
    second = random_arrays(50, seed=5)
    later = [(t, k, time + 10**10, data) for t, k, time, data in messages(**second)]
    run = read_run(write_messages(tmp_path / "bag", ITEMS + later))
    np.testing.assert_array_equal(run.commands, np.r_[TRUTH["commands"], second["commands"]])
    np.testing.assert_allclose(run.times, np.arange(COUNT + 50) * 0.01)
    assert "jumped back" in run.warnings[0]


def test_a_bag_replayed_during_the_recording_is_left_out_or_the_run_is_refused(tmp_path):
    def with_stranger(ours, epoch):
        theirs = messages(**random_arrays(200, 5), epoch=epoch)
        delay = ours[600][2] - theirs[0][2] + 5 * 10**6
        theirs = [(topic, kind, time + delay, data) for topic, kind, time, data in theirs]
        return sorted(ours + theirs, key=lambda item: item[2])

    run = read_run(write_mcap(tmp_path / "a.mcap", with_stranger(ITEMS, EPOCH - 10**12)))
    assert_truth(run)
    assert run.warnings == ("200 state(s) came from a replayed bag, and are left out",)
    in_lockstep = [(topic, kind, time + 10**15, data) for topic, kind, time, data in ITEMS]
    with pytest.raises(InputError, match="two sources published mip/state"):
        read_run(write_mcap(tmp_path / "b.mcap", with_stranger(in_lockstep, EPOCH)))


def test_events_go_to_their_states_and_the_log_stands_in_for_the_motors(tmp_path):
    logs = [log_line(9, "other.doi_sim", "disarmed: no"), log_line(20, "doi_sim", "disarmed: why")]
    events = [event(7, "hold", 2, "told to"), event(COUNT + 5, "goal", 3, "of no recorded state")]
    events += [event(30, "pushed", 0, "", numbered=False), event(999, "pushed", 0, "", False)]
    write_humble(tmp_path / "a.db3", ITEMS + logs + events).close()
    assert read_run(tmp_path / "a.db3").events == (
        (7, "hold", "told to", 2),
        (20, "disarmed", "why", 0),
        (30, "pushed", "", 0),
    )
    garbled = (*events[0][:3], b"\0\1\0\0")
    run = read_run(write_mcap(tmp_path / "b.mcap", [*ITEMS, *logs, motors_off(19, "it"), garbled]))
    assert run.events == ((19, "disarmed", "it", 0),)
    assert run.warnings == ("1 message(s) on /mip/events could not be decoded",)


def test_namespaces(tmp_path):
    ours = messages(**TRUTH, namespace="/a")
    assert_truth(read_run(write_messages(tmp_path / "one", ours)))
    both = write_messages(tmp_path / "two", ours + messages(**random_arrays(9, 3)))
    assert_truth(read_run(both, "a"))
    assert len(read_run(both, "/").times) == 9
    with pytest.raises(InputError, match="several robots.*/, /a"):
        read_run(both)
    with pytest.raises(InputError, match="lacks /b/mip/state.*it has /a/mip/command"):
        read_run(both, "b")


def test_a_missing_topic_is_named(tmp_path):
    bag = write_messages(tmp_path / "bag", [CHATTER] + [m for m in ITEMS if m[1] == STATE])
    with pytest.raises(InputError, match="lacks /mip/command.*it has /chatter"):
        read_run(bag)


def test_things_that_are_no_bags(tmp_path):
    bag = write_messages(tmp_path / "bag", ITEMS[:2])
    for name, content in [("a.mcap", b""), ("b.mcap", b"hello, world"), ("c.db3", b"x" * 999)]:
        (bag / name).write_bytes(content)
    for path, text in [
        (tmp_path / "nowhere", "does not exist"),
        (tmp_path, "not a bag.*these are bags: .*bag"),
        (bag / "a.mcap", "a.mcap is empty"),
        (bag / "b.mcap", "b.mcap is not an MCAP file"),
        (bag / "c.db3", "c.db3 is .*no bag"),
    ]:
        with pytest.raises(InputError, match=text):
            read_run(path)


def test_reading_needs_no_ros(tmp_path):
    bag = write_messages(tmp_path / "bag", ITEMS)
    code = (
        "import sys; from doi_core.bags import read_run; read_run(sys.argv[1]);"
        "assert not {'rclpy', 'doi_msgs', 'casadi'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code, bag], check=True)
