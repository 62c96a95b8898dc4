"""Read a rosbag2 sqlite3 file of any schema version, as far as it is intact."""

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
    excess = size % _page_size(path)
    if not logs and not excess:
        _read(f"{path.resolve().as_uri()}?immutable=1", subscribe)
        return
    # Both need a copy to change: SQLite replays a killed recorder's log into the file, and would
    # fill a page that was cut in two with zeros, which then pass for data.
    with tempfile.TemporaryDirectory() as folder:
        for file in (path, *logs):
            shutil.copyfile(file, Path(folder, file.name))
        os.truncate(copy := Path(folder, path.name), size - excess)
        _read(copy.as_uri(), subscribe)


def _page_size(path: Path) -> int:
    """From the file's header, where 1 stands for 65,536."""
    with path.open("rb") as file:
        size = int.from_bytes(file.read(18)[16:], "big")
    return size if size > 1 else 1 << 16


def _read(uri: str, subscribe: Subscribe) -> None:
    try:
        with closing(sqlite3.connect(uri, uri=True)) as database:
            # Without this, SQLite refuses a file that is shorter than its header says.
            database.execute("PRAGMA writable_schema = ON")
            definitions = _definitions(database)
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
    except sqlite3.DatabaseError as error:
        raise DamageError(f"is cut off, corrupt or no bag ({error})") from None


def _definitions(database: sqlite3.Connection) -> dict[str, str]:
    """The .msg text of each type. Humble stores none."""
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    if "message_definitions" not in tables:
        return {}
    return dict(
        database.execute(
            "SELECT topic_type, encoded_message_definition FROM message_definitions "
            "WHERE encoding = 'ros2msg'"
        )
    )
