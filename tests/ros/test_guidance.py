"""The shipped policy under the pilot, on the robot with its delay and coarse sensors."""

import math

import numpy as np
import pytest
from driving import Ride
from figures import FIGURES, follow

from doi_core.errors import InputError
from mip_robot.control.motion import Track
from mip_robot.control.orders import REPEAT_TIME, Frames
from mip_robot.control.progress import Arrival, Errand, Outcome, Tolerance
from mip_robot.control.steering import Velocity
from mip_robot.control.tasks import Park
from mip_robot.state import OFF, Pose

LOOSE = Tolerance(0.15, 0.15)


def near(ride, goal):
    distance, angle = ride.pilot.errors
    assert ride.pilot.task.goal == pytest.approx(goal)
    return distance < LOOSE.position and abs(angle) < LOOSE.yaw


def test_it_holds_its_place_until_a_goal_comes():
    ride = Ride(start=(3, -2, 2))
    assert np.abs(ride.run(4)[:, :2] - (3, -2)).max() < 0.05
    assert ride.pilot.goal_count == 0


@pytest.mark.parametrize("goal", [Pose(7, 0, 0), Pose(-3, 4, -1), Pose(0, -1.2, 3)])
def test_goals_beyond_the_trained_radius(goal):
    ride = Ride()
    ride.pilot.go(goal)
    ride.run(25)
    assert near(ride, goal)


def test_a_goal_that_jumps_or_repeats_is_parked_at_like_any_other():
    goal, plain, repeated = Pose(0.5, 0.3, 1.0), Ride(), Ride()
    plain.pilot.begin(Park(goal), "")
    states = repeated.run(3, lambda: repeated.pilot.go(goal))
    assert np.array_equal(states, plain.run(3))
    assert repeated.pilot.goal_count == 1


def test_a_resting_goal_with_noise_is_not_taken_for_a_moving_one():
    rng, track = np.random.default_rng(0), Track(0.0, Pose())
    for now in np.arange(1, 400) / 20:
        assert track.extend(now, Pose(*rng.normal(0, 0.01, 2)))
        assert track.motion(now) is None


@pytest.mark.parametrize("figure", FIGURES)
def test_it_follows_a_moving_goal_and_parks_where_that_stops(figure):
    ride, where, errors = Ride(seed=11), follow(figure, 0.3), []

    def send():
        errors.append(ride.pilot.pose.distance_to(where(ride.pilot.now)))
        if ride.sequence % 5 == 0:
            ride.pilot.go(where(ride.pilot.now))

    ride.run(24, send)
    assert math.sqrt(np.mean(np.square(errors))) < 0.05
    assert ride.pilot.goal_count == 1
    last = ride.pilot.task.goal
    ride.run(6)
    assert near(ride, last)


def test_a_noisy_moving_goal_is_smoothed():
    rng, track, misses = np.random.default_rng(0), Track(0.0, Pose()), []
    for now in np.arange(1, 300) / 20:
        track.extend(now, Pose(*rng.normal((0.3 * now, 0), 0.01)))
        if now > 4:
            misses.append(abs(track.motion(now).velocity - 0.3))
    assert np.mean(misses) < 0.04


@pytest.mark.parametrize("velocity", [(0.3, 0.6), (-0.4, 0.0), (0.0, -1.5)])
def test_it_holds_a_velocity_and_stops_when_that_is_no_longer_sent(velocity):
    ride = Ride(seed=12)
    states = ride.run(7, lambda: ride.pilot.drive(Velocity(*velocity)))
    assert states[300:, 5:].mean(axis=0) == pytest.approx(velocity, abs=0.03)
    ride.run(0.45)
    assert not ride.pilot.task.final
    ride.run(0.1)
    assert ride.pilot.task.final
    ride.run(4)
    assert np.ptp(ride.run(1)[:, :2], axis=0).max() < 0.05


def test_an_absurd_velocity_is_limited():
    ride = Ride()
    assert ride.run(6, lambda: ride.pilot.drive(Velocity(1e9, 0)))[300:, 5].mean() < 0.85
    with pytest.raises(InputError, match="not finite"):
        ride.pilot.drive(Velocity(math.nan, 0))


def test_a_path_is_driven_through_each_waypoint_in_order():
    ride, square = Ride(), [Pose(1, 0), Pose(1, 1), Pose(0, 1), Pose(0, 1), Pose(0, 0, 1)]
    assert ride.pilot.follow_path(square, 0.3)
    ride.run(1)
    assert not ride.pilot.follow_path(list(square), 0.3)
    states = ride.run(21)
    distances = [np.hypot(*(states[:, :2] - corner[:2]).T) for corner in square[:3]]
    assert max(d.min() for d in distances) < 0.1
    assert np.all(np.diff([d.argmin() for d in distances]) > 0)
    assert near(ride, square[-1])


def test_hold_brakes():
    ride = Ride()
    ride.pilot.go(Pose(9))
    start = ride.run(3)[-1]
    ride.pilot.hold()
    assert start[5] > 0.3
    assert ride.run(5)[-1, 0] == pytest.approx(start[0] + 0.25, abs=0.25)


def test_memory_outlasts_a_goal_but_not_a_new_episode_or_a_fall():
    upright, fallen = [0, 0, 0, 0.02, 0, 0, 0], [0, 0, 0, 1.4, 0, 0, 0]
    pilot = Ride().pilot
    fresh = pilot.step(upright, 2, 2, True, 0)
    pilot.go(Pose())
    assert pilot.step(upright, 3, 2, True, 0) != fresh
    assert pilot.step(upright, 4, 3, True, 0) == fresh
    assert pilot.step(fallen, 5, 3, True, 0) == OFF
    with pytest.raises(InputError, match="fallen"):
        pilot.go(Pose(1))
    assert pilot.step(upright, 6, 3, True, 0) == fresh


def test_an_errand_ends_on_arrival_and_not_in_passing():
    ride, endings = Ride(), []
    errand, arrival = Errand(ride.pilot, Park(Pose(0.6)), LOOSE), Arrival(ride.pilot)
    while not any(endings):
        states = ride.run(0.01)
        arrival.update(LOOSE)
        endings.append(errand.update())
        assert arrival.status == ("arrived" if endings[-1] else "driving")
    assert endings[-1] == (Outcome.SUCCEEDED, "arrived")
    assert abs(states[-1, 5]) < 0.3


class TestFrames:
    def send(self, frame, time=0.0, arrived=False):
        self.frames.order(time, frame, [Pose(0.5)], arrived, lambda at: self.pilot.go(*at))
        return self.pilot.task.goal

    def setup_method(self):
        self.pilot = Ride("mip-thesis", start=(1, 2, math.pi / 2)).pilot
        self.known = {}
        self.frames = Frames(self.pilot, lambda parent, child: self.known.get((parent, child)))
        self.frames.odom = "one/odom"

    @pytest.mark.parametrize("frame", ["", "map", "/map", "odom", "one/odom"])
    def test_fixed_frames(self, frame):
        assert self.send(frame) == Pose(0.5)

    def test_a_localiser_moves_the_map(self):
        self.known["one/odom", "map"] = Pose(1, 0, math.pi / 2)
        assert self.send("map") == pytest.approx(Pose(1, 0.5, math.pi / 2))

    def test_another_robots_frame_is_unknown(self):
        with pytest.raises(InputError, match="unknown frame 'two/base_link'"):
            self.send("two/base_link")

    def test_a_relative_goal_counts_again_only_after_arrival_and_a_pause(self):
        first = self.send("base_link")
        assert first == pytest.approx(Pose(1, 2.5, math.pi / 2))
        self.pilot.step([*first, 0, 0, 0, 0], 100, 1, True, 0)
        assert self.send("one/base_link", time=60) == first
        assert self.send("base_link", time=61, arrived=True) == first
        assert self.send("base_link", time=62 + REPEAT_TIME, arrived=True).y == pytest.approx(3)
