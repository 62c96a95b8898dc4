"""A snapshot: all that a page needs to draw the present moment."""

from dataclasses import asdict
from typing import Any
from weakref import WeakKeyDictionary

from doi_control.viewer.server import Page
from doi_control.viewer.situation import Situation
from mip_robot.description.file import Robot


class Snapshots:
    """Makes each page's next snapshot. Of the feeds, it holds only what that page has not had."""

    def __init__(self, situation: Situation, robot: Robot, name: str) -> None:
        self._situation = situation
        history = situation.history
        self._feeds = {
            "motion": history.motion,
            "commands": history.commands,
            "trail": history.trail,
            "notices": situation.notices,
        }
        self._totals_sent: WeakKeyDictionary[Page, dict[str, int]] = WeakKeyDictionary()
        body, wheels, command = robot.body, robot.wheels, robot.motors.command
        self._robot = {
            "name": name,
            "height": body.height.value,
            "width": min(body.width.value, wheels.track.value - wheels.width.value),
            "depth": body.depth.value,
            "radius": wheels.radius.value,
            "track": wheels.track.value,
            "tyre": wheels.width.value,
            "command": command.name.capitalize() + (f" [{command.unit}]" if command.unit else ""),
            "limit": command.high,
        }

    def next_for(self, page: Page, now: float, buttons: list[str]) -> dict[str, Any]:
        """`buttons` names those of the simulator's that something serves."""
        situation = self._situation
        snapshot: dict[str, Any] = {
            "time": now,
            "headline": asdict(situation.headline(now)),
            "reporting": situation.reporting(now),
            "pose": self._pose(),
            "goal": situation.goal,
            "lambda": situation.command.lam if situation.command else None,
            "buttons": buttons,
        }
        if page not in self._totals_sent:  # It gets the robot and its past, but no old refusals.
            snapshot["robot"] = self._robot
            self._totals_sent[page] = {"notices": situation.notices.total}
        totals = self._totals_sent[page]
        for name, feed in self._feeds.items():
            snapshot[name] = feed.since(totals.get(name, 0))
            totals[name] = feed.total
        return snapshot

    def _pose(self) -> dict[str, Any] | None:
        state = self._situation.state
        if state is None:
            return None
        pose = {name: getattr(state, name) for name in ("x", "y", "yaw", "tilt", "speed")}
        return pose | {"wheels": self._situation.history.wheel_angles}
