"""The shipped policy under the `Balancer`, on the robot with its delay and coarse sensors."""

import math

import numpy as np
import pytest
from driving import Ride
from figures import FIGURES, follow

from mip_robot.control.awaited import AwaitedTask, Ending
from mip_robot.control.motion import Track
from mip_robot.control.progress import Tolerance
from mip_robot.control.tasks import Park
from mip_robot.state import Pose

LOOSE = Tolerance(0.15, 0.15)


def near(ride, goal):
    distance, angle = ride.balancer.errors
    assert ride.balancer.task.goal == pytest.approx(goal)
    return distance < LOOSE.position and abs(angle) < LOOSE.yaw


def test_it_holds_its_place_until_a_goal_comes():
    ride = Ride(start=(3, -2, 2))
    assert np.abs(ride.run(4)[:, :2] - (3, -2)).max() < 0.05
    assert ride.balancer.goal_count == 0


@pytest.mark.parametrize("goal", [Pose(7, 0, 0), Pose(-3, 4, -1), Pose(0, -1.2, 3)])
def test_goals_beyond_the_trained_radius(goal):
    ride = Ride()
    ride.balancer.go_to(*goal)
    ride.run(25)
    assert near(ride, goal)


def test_a_goal_that_jumps_or_repeats_is_parked_at_like_any_other():
    goal, plain, repeated = Pose(0.5, 0.3, 1.0), Ride(), Ride()
    plain.balancer.begin(Park(goal), "")
    states = repeated.run(3, lambda: repeated.balancer.go_to(*goal))
    assert np.array_equal(states, plain.run(3))
    assert repeated.balancer.goal_count == 1


def test_a_resting_goal_with_noise_is_not_taken_for_a_moving_one():
    rng, track = np.random.default_rng(0), Track(0.0, Pose())
    for now in np.arange(1, 400) / 20:
        assert track.extend(now, Pose(*rng.normal(0, 0.01, 2)))
        assert track.motion(now) is None


@pytest.mark.parametrize("figure", FIGURES)
def test_it_follows_a_moving_goal_and_parks_where_that_stops(figure):
    ride, where, errors = Ride(seed=11), follow(figure, 0.3), []

    def send():
        errors.append(ride.balancer.state.pose.distance_to(where(ride.balancer.now)))
        if ride.sequence % 5 == 0:
            ride.balancer.go_to(*where(ride.balancer.now))

    ride.run(24, send)
    assert math.sqrt(np.mean(np.square(errors))) < 0.05
    assert ride.balancer.goal_count == 1
    last = ride.balancer.task.goal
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
    states = ride.run(7, lambda: ride.balancer.drive(*velocity, 0.5))
    assert states[300:, 5:].mean(axis=0) == pytest.approx(velocity, abs=0.03)
    ride.run(0.45)
    assert not ride.balancer.task.final
    ride.run(0.1)
    assert ride.balancer.task.final
    ride.run(4)
    assert np.ptp(ride.run(1)[:, :2], axis=0).max() < 0.05


def test_an_absurd_velocity_is_limited():
    ride = Ride()
    assert ride.run(6, lambda: ride.balancer.drive(1e9))[300:, 5].mean() < 0.85


def test_a_path_is_driven_through_each_waypoint_in_order():
    ride, square = Ride(), [Pose(1, 0), Pose(1, 1), Pose(0, 1), Pose(0, 1), Pose(0, 0, 1)]
    ride.balancer.follow(square)
    ride.run(1)
    ride.balancer.follow(list(square))
    assert ride.balancer.goal_count == 1
    states = ride.run(21)
    distances = [np.hypot(*(states[:, :2] - corner[:2]).T) for corner in square[:3]]
    assert max(d.min() for d in distances) < 0.1
    assert np.all(np.diff([d.argmin() for d in distances]) > 0)
    assert near(ride, square[-1])


def test_hold_brakes():
    ride = Ride()
    ride.balancer.go_to(*Pose(9))
    start = ride.run(3)[-1]
    ride.balancer.hold()
    assert start[5] > 0.3
    assert ride.run(5)[-1, 0] == pytest.approx(start[0] + 0.25, abs=0.25)


def test_an_awaited_task_ends_on_arrival_and_not_in_passing():
    ride, endings = Ride(), []
    ride.balancer.tolerance = LOOSE
    awaited = AwaitedTask(ride.balancer, Park(Pose(0.6)), LOOSE)
    while not any(endings):
        states = ride.run(0.01)
        endings.append(awaited.update())
        assert ride.balancer.status == ("arrived" if endings[-1] else "driving")
    assert endings[-1] == (Ending.SUCCEEDED, "arrived")
    assert abs(states[-1, 5]) < 0.3
