"""Carries out the pages' orders, unless they are old or the robot cannot take them.

Only a brake is never too old. It is safe at any time, and the robot may still be driving. A late
power cut would drop a robot that nobody is ready to catch.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol
from weakref import WeakKeyDictionary

from doi_control.viewer.messages import Button, Goal, Lambda, Order, Release, Stick
from doi_control.viewer.server import Page
from doi_control.viewer.situation import Situation
from doi_core.errors import InputError

MAX_ORDER_AGE = 1.0  # [s] since the snapshot that the user was looking at
MAX_STICK_AGE = 0.5  # [s] likewise, after which the robot brakes
MAX_GOAL_DISTANCE = 10.0  # [m] from the robot. Near the horizon one pixel spans many metres.
STICK_SPEED = 0.6  # [m/s] at the stick's rim
STICK_YAW_RATE = 2.0  # [rad/s]

Reply = Callable[[bool, str], None]  # whether it was done, and the robot's words


class RobotLink(Protocol):
    """All that a page can ask of the robot. Each raises InputError if nothing is there to ask."""

    def send_goal(self, x: float, y: float, yaw: float) -> None: ...
    def send_velocity(self, speed: float, yaw_rate: float) -> None: ...
    def set_lambda(self, value: float, reply: Reply) -> None: ...
    def press(self, button: str, reply: Reply) -> None: ...


@dataclass
class _Grip:
    """A stick that is being held."""

    page: Page
    order: Stick  # the newest
    interruptions: int  # the situation's count when it was taken


class Dispatcher:
    """One page at a time holds the stick. Once a grip has ended, only a new one drives again."""

    def __init__(self, robot: RobotLink, situation: Situation) -> None:
        self._robot, self._situation = robot, situation
        self._grip: _Grip | None = None
        self._ended_grips: WeakKeyDictionary[Page, int] = WeakKeyDictionary()  # the last one's id

    def carry_out(self, page: Page, order: Order, now: float) -> None:
        if isinstance(order, Release):  # good at any age, since it only ends the page's own drive
            if self._grip and self._grip.page is page:
                self.end_drive()
            return
        if isinstance(order, Stick) and self._ended_grips.get(page) == order.id:
            return
        is_brake = isinstance(order, Button) and order.kind == "brake"
        try:
            if not (is_brake or 0 <= now - order.seen <= MAX_ORDER_AGE):
                raise InputError("It came too late, and was dropped.")
            self._obey(page, order, now)
        except InputError as error:
            if isinstance(order, Stick):
                self._ended_grips[page] = order.id
            page.answer(order, False, str(error))

    def steer(self, now: float) -> None:
        """Call this at every tick: it passes the stick on, or brakes."""
        grip = self._grip
        if grip is None:
            return
        if grip.page.closed or now - grip.order.seen > MAX_STICK_AGE:
            self.end_drive("The connection faltered, so the robot braked.")
        elif self._situation.headline(now).tone == "trouble":
            self.end_drive("The robot cannot drive on.")
        elif grip.interruptions != self._situation.interruptions:
            self.end_drive("The drive was interrupted.")
        else:
            speed, yaw_rate = STICK_SPEED * grip.order.forward, STICK_YAW_RATE * grip.order.left
            self._robot.send_velocity(speed, yaw_rate)

    def end_drive(self, reason: str = "") -> None:
        """Brake, if a stick is held. With a reason, tell its page."""
        grip, self._grip = self._grip, None
        if grip is None:
            return
        self._robot.send_velocity(0.0, 0.0)
        self._ended_grips[grip.page] = grip.order.id
        if reason:
            grip.page.answer(grip.order, False, f"{reason} Let go, and take the stick anew.")

    def _obey(self, page: Page, order: Order, now: float) -> None:
        reply = partial(page.answer, order)
        match order:
            case Stick():
                self._take_stick(page, order, now)
            case Goal(x=x, y=y, yaw=yaw):
                self._check_can_drive(now)
                state = self._situation.state
                if math.dist((x, y), (state.x, state.y)) > MAX_GOAL_DISTANCE:
                    raise InputError(f"Choose a place within {MAX_GOAL_DISTANCE:g} m of the robot.")
                self.end_drive("A goal took over.")
                self._robot.send_goal(x, y, yaw)
                reply(True)
            case Lambda(value=value):
                self._robot.set_lambda(value, reply)
            case Button(kind="brake") if self._situation.surely_disarmed(now):
                reply(True, "The motors are off already.")
            case Button(kind=button):
                if button != "push":
                    self.end_drive("A button took over.")
                if button in ("brake", "cut") and not self._situation.reporting(now):
                    # Its node may say yes, but the robot may not have heard: leave it unconfirmed.
                    self._robot.press(button, lambda done, text: None)
                else:
                    self._robot.press(button, reply)

    def _take_stick(self, page: Page, order: Stick, now: float) -> None:
        grip = self._grip
        if grip and grip.page is not page:
            raise InputError("Another page is driving.")
        if grip and grip.order.id == order.id:
            grip.order = order
        else:
            self._check_can_drive(now)
            self._grip = _Grip(page, order, self._situation.interruptions)

    def _check_can_drive(self, now: float) -> None:
        headline = self._situation.headline(now)
        if headline.tone == "trouble":
            raise InputError(f"{headline.title}.")  # The page shows the rest of it already.
