"""Orders from topics, with the test as the robot and as the wall clock."""

import math
from contextlib import suppress

import pytest

from doi_core.errors import InputError
from mip_robot import Balancer, RobotState
from mip_robot.control.frames import Frames
from mip_robot.control.orders import Orders
from mip_robot.control.progress import Blockage
from mip_robot.control.source import Origin, Source
from mip_robot.control.steering import Velocity
from mip_robot.control.tasks import Park
from mip_robot.state import Pose


class Desk:
    """A robot that stays wherever it is put."""

    def __init__(self):
        self.balancer, self.known, self.now = Balancer(), {}, 0.0
        frames = Frames(self.balancer, lambda parent, child: self.known.get((parent, child)))
        frames.odom = "one/odom"
        self.orders = Orders(self.balancer, frames)
        self.state = RobotState(1, 2, math.pi / 2)
        self.wait(0.01)

    def wait(self, seconds, armed=True):
        self.now += seconds
        self.balancer.step(self.state, armed, round(100 * seconds))

    def goal(self, frame="", x=0.5):
        self.orders.goal(self.now, frame, Pose(x))
        self.wait(0.01)
        return self.balancer.goal

    def stream(self, send, period, count, armed=True):
        for _ in range(count):
            with suppress(InputError):
                send(self.orders, self.now)
            self.wait(period, armed)

    @property
    def holding(self):
        return isinstance(self.balancer.task, Park)


@pytest.fixture
def desk(monkeypatch):
    monkeypatch.setattr(Blockage, "update", lambda *_: False)  # this robot never moves
    return Desk()


def beside_zeros(orders, now):
    orders.velocity(now, Velocity())
    orders.velocity(now + 0.01, Velocity(0.3))


NEARBY = Pose(1, 2.02, math.pi / 2)
STREAMS = {
    "goal at 1 Hz": (lambda orders, now: orders.goal(now, "map", NEARBY), 1.0),
    "goal at 0.6 Hz": (lambda orders, now: orders.goal(now, "map", NEARBY), 1.7),
    "goal at 0.25 Hz": (lambda orders, now: orders.goal(now, "map", NEARBY), 4.0),
    "velocity beside an idle joystick": (beside_zeros, 0.1),
    "two goals in turn": (lambda o, now: o.goal(now, "", Pose(1 + round(2 * now) % 2, 2)), 0.5),
    "moving goal at 1 Hz": (lambda orders, now: orders.goal(now, "", Pose(1 + 0.3 * now, 2)), 1.0),
    "path planned anew": (lambda o, now: o.path(now, "", [Pose(1, 2 + now / 1e3), NEARBY], 0.3), 1),
    "relative goal": (lambda orders, now: orders.goal(now, "base_link", Pose(0.1)), 0.1),
    "moving goal": (lambda orders, now: orders.goal(now, "", Pose(1, 2 + 0.01 * now)), 0.05),
    "path": (lambda orders, now: orders.path(now, "", [NEARBY], 0.3), 1.0),
    "velocity at 1 Hz": (lambda orders, now: orders.velocity(now, Velocity(0.3)), 1.0),
    "joystick": (lambda o, now: o.velocity(now, Velocity(0.3 + 0.01 * math.sin(99 * now))), 0.05),
}


@pytest.mark.parametrize("interruption", ["hold", "arm"])
@pytest.mark.parametrize("name", STREAMS)
def test_hold_and_arm_win_over_a_stream_until_it_stops(desk, name, interruption):
    desk.stream(*STREAMS[name], 4)
    assert not desk.holding
    if interruption == "hold":
        desk.balancer.hold()
    else:
        desk.stream(*STREAMS[name], 3, armed=False)
        desk.wait(0.01)
    desk.stream(*STREAMS[name], 30)
    assert desk.holding
    desk.wait(5.1)
    desk.stream(*STREAMS[name], 1)
    assert not desk.holding


def test_hold_wins_even_before_a_streams_first_repeat(desk):
    desk.goal(x=9)
    desk.balancer.hold()
    desk.wait(0.99)
    with pytest.raises(InputError, match="repeats one from before this: told to hold"):
        desk.goal(x=9)
    assert desk.goal(x=-9) == Pose(-9)


@pytest.mark.parametrize("then", [[(0.4, 0)], [(0.3, 0.5)], [(0, 0), (0.3, 0)]])
def test_a_stream_of_velocities_that_asks_for_something_new_is_obeyed(desk, then):
    desk.stream(lambda orders, now: orders.velocity(now, Velocity(0.3)), 0.05, 5)
    desk.balancer.hold()
    for velocity in then:
        desk.orders.velocity(desk.now, Velocity(*velocity))
        desk.wait(0.05)
    assert not desk.holding


def test_another_senders_goal_does_not_bring_a_held_stream_back(desk):
    desk.stream(*STREAMS["goal at 1 Hz"], 3)
    desk.balancer.hold()
    desk.orders.goal(desk.now - 0.5, "map", other := Pose(4, 2, math.pi / 2))
    desk.state = RobotState(*other)
    desk.stream(*STREAMS["goal at 1 Hz"], 10)
    assert desk.balancer.goal == other


def test_goals_that_alternate_are_each_new(desk):
    assert [desk.goal(x=x).x for x in [3, -3] * 4] == [3, -3] * 4


def test_a_stream_that_began_under_a_low_battery_does_not_start_when_that_recovers(desk):
    desk.balancer.restrict("the battery is low")
    desk.stream(*STREAMS["joystick"], 5)
    desk.balancer.restrict("")
    desk.stream(*STREAMS["joystick"], 5)
    assert desk.holding


def test_an_idle_joystick_cancels_no_goal_but_ends_its_own_drive(desk):
    goal = desk.goal()
    desk.stream(lambda orders, now: orders.velocity(now, Velocity(0.002, -0.0)), 0.05, 5)
    assert (desk.balancer.goal, desk.balancer.status) == (goal, "driving")
    desk.stream(*STREAMS["joystick"], 2)
    assert not desk.balancer.task.final
    desk.stream(lambda orders, now: orders.velocity(now, Velocity()), 0.05, 1)
    assert desk.balancer.status == "cancelled"


def test_a_closed_path_ends_under_repeats_and_is_driven_again_after_a_pause(desk):
    def send(orders, now):
        orders.path(now, "", [Pose(1, 2.02), desk.state.pose], 0.3)

    desk.stream(send, 1.0, 5)
    assert (desk.balancer.status, desk.balancer.goal_count) == ("arrived", 1)
    desk.wait(3)
    desk.stream(send, 0.01, 1)
    assert (desk.balancer.status, desk.balancer.goal_count) == ("driving", 2)


def test_after_a_simulators_reset_the_same_goal_is_the_next_trial(desk):
    desk.goal()
    desk.balancer.restart()
    desk.orders.forget_single_messages()
    desk.wait(0.1)
    assert desk.goal() == Pose(0.5)


@pytest.mark.parametrize("frame", ["", "map", "/map", "odom", "one/odom"])
def test_fixed_frames(desk, frame):
    assert desk.goal(frame) == Pose(0.5)


def test_a_localiser_moves_the_map(desk):
    desk.known["one/odom", "map"] = Pose(1, 0, math.pi / 2)
    assert desk.goal("map") == pytest.approx(Pose(1, 0.5, math.pi / 2))


def test_a_repeated_goal_is_taken_once_its_frame_is_known(desk):
    with pytest.raises(InputError, match="unknown frame 'two/base_link'"):
        desk.goal("two/base_link")
    desk.known["one/odom", "two/base_link"] = Pose(3)
    assert desk.goal("two/base_link") == Pose(3.5)


@pytest.mark.parametrize("frame", ["base_link", "base_footprint"])
def test_a_relative_goal_counts_again_only_after_arrival_and_a_pause(desk, frame):
    first = desk.goal(frame)
    assert first == pytest.approx(Pose(1, 2.5, math.pi / 2))
    desk.state = RobotState(1, 2.3, math.pi / 2)
    desk.wait(6)
    assert desk.goal(f"one/{frame}") == first
    desk.state = RobotState(*first)
    desk.wait(1)
    assert desk.balancer.status == "arrived" and desk.goal(frame) == first
    desk.wait(3)
    assert desk.goal(frame).y == pytest.approx(3)


@pytest.mark.parametrize(
    ("origin", "fresh", "admitted"),
    [
        (Origin(2, 501, 100.01), True, True),
        (Origin(3, 505, 100.05), True, True),  # armed anew, and some states were lost
        (Origin(2, 501, 40.0), True, True),  # the clock was set back
        (Origin(2, 501, 100.01), False, True),  # it waited in the queue
        (Origin(2, 501, 40.0), False, False),  # a bag with the very next number
        (Origin(2, 501, 40.0), None, False),
        (Origin(2, 20, 100.01), True, False),
        (Origin(2, 9000, 100.01), True, False),
    ],
)
def test_which_states_are_the_robots_own(origin, fresh, admitted):
    source = Source()
    assert source.admits(7.0, Origin(2, 500, 100.0), True)
    assert source.admits(7.01, origin, fresh) == admitted


def test_a_replay_never_keeps_out_a_robot_that_starts_later():
    source = Source()
    source.admits(7.0, Origin(2, 500, 40.0), False)
    assert source.admits(7.01, Origin(0, 1, 100.0), True)
    assert source.admits(8.0, Origin(0, 1, 101.0), True), "a restarted one is taken too"
