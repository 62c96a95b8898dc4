"""Read a rosbag2 sqlite3 file of any schema version, as far as it is intact.

The reader of rosbags ignores a write-ahead log and refuses a file that is cut off, which is what a
killed recorder leaves. So SQLite itself is asked for the rows.
"""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from doi_core.bags.topic import DamageError, Subscribe, Topic


def read_sqlite(path: Path, subscribe: Subscribe) -> None:
    """Deliver the messages in the order in which they were written. Leaves the bag untouched."""
    logs = [log for end in ("-wal", "-journal") if (log := Path(f"{path}{end}")).exists()]
    size = path.stat().st_size
    try:
        with _open(f"{path.resolve().as_uri()}?immutable=1") as database:
            (page_size,) = database.execute("PRAGMA page_size").fetchone()
            if not logs and size % page_size == 0:
                _deliver(database, subscribe)
                return
        # SQLite replays a log into the file, so it gets a copy. That ends with a whole page, or
        # SQLite would fill the last one with zeros, which then pass for measurements.
        with tempfile.TemporaryDirectory() as folder:
            for file in (path, *logs):
                shutil.copyfile(file, Path(folder, file.name))
            os.truncate(copy := Path(folder, path.name), size - size % page_size)
            with _open(copy.as_uri()) as database:
                _deliver(database, subscribe)
    except sqlite3.DatabaseError as error:
        raise DamageError(f"is cut off, corrupt or no bag ({error})") from None


def _open(uri: str) -> closing[sqlite3.Connection]:
    database = sqlite3.connect(uri, uri=True)
    # Without this, SQLite refuses a file that is shorter than its header says.
    database.execute("PRAGMA writable_schema = ON")
    return closing(database)


def _deliver(database: sqlite3.Connection, subscribe: Subscribe) -> None:
    definitions = {}
    if database.execute("PRAGMA table_info(message_definitions)").fetchall():  # Humble has none.
        definitions = dict(
            database.execute(
                "SELECT topic_type, encoded_message_definition FROM message_definitions "
                "WHERE encoding = 'ros2msg'"
            )
        )
    sinks = {
        key: sink
        for key, name, kind in database.execute("SELECT id, name, type FROM topics")
        if (sink := subscribe(Topic(name, kind, definitions.get(kind, ""))))
    }
    for key, log_time, data in database.execute(
        "SELECT topic_id, timestamp, data FROM messages WHERE typeof(data) = 'blob' "
        f"AND topic_id IN ({','.join('?' * len(sinks))}) ORDER BY id",
        list(sinks),
    ):
        sinks[key](log_time, data)
