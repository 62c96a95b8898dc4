"""Turn a topic's serialised messages into values, with rosbags."""

from collections.abc import Callable
from operator import attrgetter

import zstandard
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from doi_core.bags.messages import Message
from doi_core.bags.topic import MAX_RECORD_BYTES, Topic

_MAX_UNSIZED_BYTES = 1 << 16  # of a compressed message that does not state its size


class Decoder:
    """Hands `keep` a tuple for each message: when it was recorded [ns], and `message.fields`.

    rosbags generates its code from the bag's own definition, so damage can raise any exception.
    """

    def __init__(self, topic: Topic, message: Message, keep: Callable[[tuple], None]) -> None:
        self.undecodable = 0
        self.problem = ""  # with the definition, if that is why
        self._topic, self._keep = topic, keep
        self._fields = attrgetter(*message.fields)
        self._types = get_typestore(Stores.EMPTY if topic.definition else Stores.ROS2_HUMBLE)
        try:
            if definition := topic.definition or message.definition:
                self._types.register(get_types_from_msg(definition, topic.message_type))
        except Exception:
            self.problem = f"the bag's definition of {topic.message_type} is corrupt"

    def add(self, log_time: int, data: bytes) -> None:
        try:
            if data.startswith(zstandard.FRAME_HEADER):  # rosbag2 can compress single messages
                data = _decompress(data)
            decoded = self._types.deserialize_cdr(data, self._topic.message_type)
            self._keep((log_time, *self._fields(decoded)))
        except AttributeError as error:
            self.undecodable += 1
            self.problem = f"the bag's {self._topic.message_type} lacks {error.name}"
        except Exception:
            self.undecodable += 1


def _decompress(data: bytes) -> bytes:
    if zstandard.frame_content_size(data) > MAX_RECORD_BYTES:
        raise ValueError("oversized message")
    return zstandard.decompress(data, max_output_size=_MAX_UNSIZED_BYTES)
