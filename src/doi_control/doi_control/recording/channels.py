"""Describe an installed message type and a topic's quality of service as rosbag2 stores them."""

from collections.abc import Iterable
from typing import Any

import yaml
from ament_index_python import get_package_share_path
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from doi_control.recording.writer import Channel

_POLICIES = ("reliability", "durability", "liveliness")
_DURATIONS = ("deadline", "lifespan", "liveliness_lease_duration")


def describe(topic: str, message_type: str, offers: Iterable[Any] = ()) -> Channel:
    """The channel for a topic. `offers` are its publishers' QoS profiles, which a replay copies."""
    store = get_typestore(Stores.EMPTY)
    store.register(_with_nested_types(message_type))
    definition, _ = store.generate_msgdef(message_type, ros_version=2)
    profiles = [_profile(offer) for offer in offers]
    offered = yaml.safe_dump(profiles) if profiles else ""
    return Channel(topic, message_type, definition, store.hash_rihs01(message_type), offered)


def _with_nested_types(message_type: str) -> dict[str, Any]:
    package, _, name = message_type.split("/")
    text = (get_package_share_path(package) / "msg" / f"{name}.msg").read_text(encoding="utf-8")
    types: dict[str, Any] = dict(get_types_from_msg(text, message_type))
    for _, (kind, detail) in types[message_type][1]:
        if kind in (Nodetype.ARRAY, Nodetype.SEQUENCE):
            kind, detail = detail[0]
        if kind == Nodetype.NAME and detail not in types:
            types |= _with_nested_types(detail)
    return types


def _profile(offer: Any) -> dict[str, Any]:
    durations = {name: divmod(getattr(offer, name).nanoseconds, 10**9) for name in _DURATIONS}
    return {
        "history": int(offer.history),
        "depth": offer.depth,
        **{name: int(getattr(offer, name)) for name in _POLICIES},
        **{name: {"sec": sec, "nsec": nsec} for name, (sec, nsec) in durations.items()},
        "avoid_ros_namespace_conventions": offer.avoid_ros_namespace_conventions,
    }
