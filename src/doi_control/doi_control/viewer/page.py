"""The page: it shows a History, and turns clicks into calls of a Remote."""

import html
import math
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, Protocol

import numpy as np
import viser

from doi_control.viewer.history import History
from doi_control.viewer.plots import Plots
from doi_control.viewer.scene import MAX_CLICK_DISTANCE, Scene, floor_point
from doi_core.bags.messages import STATE_NAMES
from mip_robot.description.file import Robot

FRAMES_PER_PLOT = 6
NOTICE_TIME = 4.0  # [s]
SLIDER_TIME = 1.0  # [s] after a user's last touch, before the slider follows the controller again


class Remote(Protocol):
    """All that the page can ask of the robot. Arming is not among it."""

    def send_goal(self, x: float, y: float, yaw: float) -> None: ...
    def set_lambda(self, value: float) -> None: ...
    def hold(self) -> None: ...
    def stop(self) -> None: ...
    def push(self) -> None: ...
    def reset(self) -> None: ...


def status_line(status: Any) -> str:
    """A doi_msgs/Status in words."""
    active = status.status in (status.DRIVING, status.ARRIVED)
    return status.status + (f", {100 * status.distance:.0f} cm from the goal" if active else "")


def _seconds(message: Any) -> float:
    return message.header.stamp.sec + 1e-9 * message.header.stamp.nanosec


class Page:
    """Clicks arrive on the server's thread, and wait there until `update` carries them out."""

    def __init__(self, server: viser.ViserServer, robot: Robot, remote: Remote) -> None:
        self._history = History(robot.wheels.radius.value, robot.wheels.track.value)
        self._server, self._remote = server, remote
        self._clicks: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._frame = 0
        self._goal: tuple[float, float, float] | None = None
        self._notice, self._notice_time, self._slider_time = "", -math.inf, -math.inf
        self._camera = robot.body.height.value * np.array([2.0, -6.0, 4.5])

        gui = server.gui
        gui.configure_theme(control_layout="fixed", show_logo=False, show_share_button=False)
        server.initial_camera.position = self._camera
        server.initial_camera.look_at = (0, 0, 0)
        self._scene = Scene(server.scene, robot)
        self._status = gui.add_html("")
        self._slider = gui.add_slider("λ", -1.0, 1.0, 0.05, 0.0, hint="Higher is brisker")
        self._slider.on_update(self._slide)
        stop = gui.add_button("Stop", color="red", hint="Cut the motors: the robot will fall")
        stop.on_click(self._queued(lambda _: remote.stop()))
        self._add_buttons("Robot", Hold=lambda _: remote.hold(), Find=self._find_robot)
        self._simulator_buttons = self._add_buttons(
            "Simulator", Push=lambda _: remote.push(), Reset=lambda _: remote.reset()
        )
        self._plots = Plots(gui)
        server.scene.on_click()(self._queued(self._drive_to))
        server.scene.on_click(modifier="shift")(self._queued(self._turn_to))

    def update(self, status: str, simulated: bool) -> None:
        """Carry out clicks, then draw a frame if anybody is looking."""
        while not self._clicks.empty():
            self._clicks.get()()
        if not self._server.get_clients():
            return
        self._frame += 1
        if self._history.states:
            with self._server.atomic():
                self._scene.show_robot(self._history)
                self._scene.show_trail(self._history)
                if self._goal:
                    self._scene.show_goal(*self._goal)
        if self._frame % FRAMES_PER_PLOT == 1:
            self._show_panel(status, simulated)

    def add_state(self, state: Any) -> None:
        """Take a doi_msgs/State."""
        values = [getattr(state, name) for name in STATE_NAMES]
        self._history.add_state(_seconds(state), state.episode, values)

    def add_command(self, command: Any) -> None:
        """Take a doi_msgs/Command, with the goal and λ in use, whoever set them."""
        self._history.add_command(_seconds(command), command.left, command.right)
        self._goal, lam = (command.goal_x, command.goal_y, command.goal_yaw), command.lam
        if time.monotonic() - self._slider_time > SLIDER_TIME and self._slider.value != lam:
            self._slider.value = lam  # type: ignore[misc]

    def notify(self, text: str) -> None:
        self._notice, self._notice_time = text, time.monotonic()

    def _show_panel(self, status: str, simulated: bool) -> None:
        note = "Click the floor to drive there; shift-click to face a point."
        if time.monotonic() - self._notice_time < NOTICE_TIME:
            note = self._notice
        self._status.content = (
            f'<div style="padding: 0 0.75em 0.5em"><b id="status">{html.escape(status)}</b>'
            f'<div style="font-size: 0.8em; min-height: 3.2em">{html.escape(note)}</div></div>'
        )
        self._simulator_buttons.visible = simulated
        if self._history.states:
            self._plots.show(self._history)

    def _queued(self, handle: Callable[[Any], None]) -> Any:
        async def enqueue(event: Any) -> None:  # viser keeps the order of coroutines only.
            self._clicks.put(lambda: handle(event))

        return enqueue

    def _add_buttons(
        self, label: str, **actions: Callable[[Any], None]
    ) -> viser.GuiButtonGroupHandle:
        group = self._server.gui.add_button_group(label, list(actions))

        @group.on_click
        async def enqueue(event: viser.GuiEvent) -> None:
            action = actions[group.value]  # now, before another click changes it
            self._clicks.put(lambda: action(event))

        return group

    async def _slide(self, event: viser.GuiEvent) -> None:
        if event.client is not None:  # not an echo of our own change
            value, self._slider_time = float(self._slider.value), time.monotonic()
            self._clicks.put(lambda: self._remote.set_lambda(value))

    def _drive_to(self, click: viser.SceneClickEvent) -> None:
        if point := self._clicked_point(click):
            _, x, y, *_ = self._history.states[-1]
            self._remote.send_goal(*point, math.atan2(point[1] - y, point[0] - x))

    def _turn_to(self, click: viser.SceneClickEvent) -> None:
        if (point := self._clicked_point(click)) and self._goal:
            x, y, _ = self._goal
            self._remote.send_goal(x, y, math.atan2(point[1] - y, point[0] - x))

    def _clicked_point(self, click: viser.SceneClickEvent) -> tuple[float, float] | None:
        point = floor_point(click.ray_origin, click.ray_direction)
        if not self._history.states:
            self.notify("No robot is reporting yet.")
        elif point and math.dist(point, self._history.states[-1][1:3]) <= MAX_CLICK_DISTANCE:
            return point
        else:
            self.notify(f"Click the floor within {MAX_CLICK_DISTANCE:g} m of the robot.")
        return None

    def _find_robot(self, event: viser.GuiEvent) -> None:
        if self._history.states and event.client:
            place = np.array([*self._history.states[-1][1:3], 0])
            event.client.camera.position = place + self._camera
            event.client.camera.look_at = place
