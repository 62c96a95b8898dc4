"""Which orders reach the robot, on a clock that the tests set."""

import pytest
from stand_ins import report, standing

from doi_control.viewer.dispatcher import STICK_SPEED, STICK_YAW_RATE, Dispatcher
from doi_control.viewer.messages import MESSAGE
from doi_msgs.msg import Event, Motors

GOAL = {"kind": "goal", "x": 1.0, "y": 2.0, "yaw": 3.0}
STICK = {"kind": "stick", "forward": 1.0, "left": -0.5}
DRIVING, BRAKED = ("velocity", STICK_SPEED, -0.5 * STICK_YAW_RATE), ("velocity", 0, 0)


class Page:
    def __init__(self):
        self.closed, self.refusals, self.answered = False, [], []

    def answer(self, order, done, text=""):
        self.answered.append(order.id)
        if not done:
            self.refusals.append(text)


class Rig:
    """A Dispatcher, and the RobotLink that notes what it does."""

    def __init__(self):
        self.now, self.sent, self.page = 100.0, [], Page()
        self.situation = standing(self.now)
        self.dispatcher = Dispatcher(self, self.situation)

    def send_goal(self, *pose):
        self.sent.append(("goal", *pose))

    def send_velocity(self, *velocity):
        self.sent.append(("velocity", *velocity))

    def set_lambda(self, value, reply):
        self.sent.append(("lambda", value))

    def press(self, button, reply):
        self.sent.append((button,))
        reply(True, "")

    def order(self, fields, id=1, age=0.0, page=None):
        """Give an order and let a tick pass. Returns what the robot got."""
        order = MESSAGE.validate_python({"id": id, "seen": self.now - age, **fields})
        self.dispatcher.carry_out(page or self.page, order, self.now)
        return self.tick()

    def tick(self):
        self.dispatcher.steer(self.now)
        sent, self.sent = self.sent, []
        return sent

    def wait(self, seconds):
        self.now += seconds
        report(self.situation, self.now)


@pytest.fixture
def rig():
    return Rig()


@pytest.mark.parametrize(
    "fields",
    [GOAL, STICK, {"kind": "lambda", "value": -0.7}]
    + [{"kind": button} for button in ("cut", "push", "reset")],
    ids=lambda fields: fields["kind"],
)
def test_an_order_is_dropped_if_it_is_old_or_claims_to_be_from_the_future(rig, fields):
    assert rig.order(fields, id=1, age=1.1) == []
    assert rig.order(fields, id=2, age=-5) == []
    assert len(rig.page.refusals) == 2 and "too late" in rig.page.refusals[0]
    assert len(rig.order(fields, id=3, age=0.3)) == 1


def test_a_brake_counts_however_late_it_comes(rig):
    assert rig.order({"kind": "brake"}, age=17) == [("brake",)]


def test_a_drive_is_refused_with_the_reason_but_a_halt_is_not(rig):
    rig.situation.add_motors(Motors(armed=True, battery_low=True, reason="10.2 V"), rig.now)
    assert rig.order(GOAL) == rig.order(STICK, id=2) == rig.order(STICK, id=2) == []
    assert rig.page.refusals == ["Battery low.", "Battery low."]
    assert rig.order({"kind": "brake"}) == [("brake",)]


def test_a_far_goal_is_refused(rig):
    assert rig.order(GOAL | {"x": 10.0}) == []
    assert "within 10 m" in rig.page.refusals[0]


ENDINGS = {
    "let go": lambda rig: rig.order({"kind": "release"}, age=60),
    "silence": lambda rig: rig.wait(0.6),
    "a slow link": lambda rig: rig.order(STICK, age=0.6),
    "closed": lambda rig: setattr(rig.page, "closed", True),
    "another page brakes": lambda rig: rig.order({"kind": "brake"}, page=Page()),
    "a goal": lambda rig: rig.order(GOAL, id=2),
    "mip hold": lambda rig: rig.situation.add_event(Event(kind=Event.HOLD), 0),
    "a reset": lambda rig: report(rig.situation, rig.now, episode=2),
    "disarmed": lambda rig: rig.situation.add_motors(Motors(cause=Motors.FALL), rig.now),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_stick_brakes_and_drives_again_only_when_taken_anew(rig, ending):
    assert rig.order(STICK) == rig.tick() == [DRIVING]
    sent = (ENDINGS[ending](rig) or []) + rig.tick()
    assert sent[0] == BRAKED and DRIVING not in sent
    rig.page.closed = False
    rig.wait(0.1)
    assert rig.order(STICK) == []
    assert rig.order(STICK, id=3) == [DRIVING]


def test_one_page_drives_at_a_time(rig):
    other = Page()
    rig.order(STICK)
    assert rig.order(STICK | {"forward": -1.0}, page=other) == [DRIVING]
    assert rig.order({"kind": "release"}, page=other) == [DRIVING]
    assert other.refusals == ["Another page is driving."]


@pytest.mark.parametrize("halt", ["brake", "cut"])
def test_a_halt_goes_out_to_a_silent_robot_but_is_not_confirmed(rig, halt):
    assert rig.order({"kind": halt}, id=1) == [(halt,)]
    rig.now += 2
    assert rig.order({"kind": halt}, id=2) == [(halt,)]
    assert rig.page.answered == [1]


def test_braking_a_robot_whose_motors_are_off_is_no_failure(rig):
    report(rig.situation, rig.now, armed=False)
    assert rig.order({"kind": "brake"}) == rig.page.refusals == []
    rig.now += 5  # Without news, they may be on again.
    assert rig.order({"kind": "brake"}) == [("brake",)]
