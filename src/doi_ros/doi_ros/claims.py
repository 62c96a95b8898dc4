"""One robot and one controller in each namespace of a ROS domain, on this machine.

A claim is a name in Linux's abstract socket space. Taking it is atomic, it needs no file, and it
is free again the moment that its process ends. Nothing listens on it.
"""

import hashlib
import os
import socket

from doi_core.errors import InputError

ROBOT, CONTROLLER, VIRTUAL_TEENSY = "robot", "controller", "virtual Teensy"


def taken(namespace: str, role: str) -> InputError:
    return InputError(
        f"a {role} already runs in the namespace {namespace}, and a second one would disturb it."
        " End that one first, or give this one a namespace of its own, such as namespace:=second"
    )


def claim(namespace: str, role: str) -> socket.socket:
    """The claim holds until the result is closed or dropped."""
    domain = os.environ.get("ROS_DOMAIN_ID", "").strip().lstrip("0")
    name = hashlib.sha256(f"{domain} {namespace} {role}".encode()).hexdigest()
    held = socket.socket(socket.AF_UNIX)
    try:
        held.bind(f"\0doi-{name}")
    except OSError:
        held.close()
        raise taken(namespace, role) from None
    return held


def check_free(namespace: str) -> None:
    """Refuse a whole system before any of its nodes has started."""
    for role in (ROBOT, CONTROLLER):
        claim(namespace, role).close()
