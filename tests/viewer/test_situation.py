"""What the page is told about the robot."""

import json
import math

import pytest
from stand_ins import report, standing, state

from doi_control.viewer import history
from doi_control.viewer.situation import MAX_TEXT, Situation
from doi_msgs.msg import Command, Event, Motors, Status


def test_it_has_arrived_only_at_a_goal_of_this_episode():
    situation = standing()
    assert (situation.headline(0).title, situation.goal) == ("Balancing", None)

    situation.add_event(Event(kind=Event.GOAL, sequence=1, goal_count=1), 0)
    assert situation.headline(0).title != "Arrived"  # The status is still that of before.
    report(situation, 0, Status.DRIVING, goal_count=1, sequence=2)
    assert (situation.headline(0).title, situation.goal) == ("Driving", (1, 2, 3))
    report(situation, 0, Status.ARRIVED, goal_count=1, sequence=3)
    assert situation.headline(0).title == "Arrived" and "3 cm" in situation.headline(0).reason

    report(situation, 0, Status.ARRIVED, goal_count=2, sequence=4, episode=2)
    assert (situation.headline(0).title, situation.goal) == ("Balancing", None)


@pytest.mark.parametrize(
    ("kind", "status", "title"),
    [
        (Event.DRIVE, Status.ARRIVED, "Balancing"),
        (Event.HOLD, Status.CANCELLED, "Holding"),
        (Event.HOLD, Status.ARRIVED, "Holding"),
        (Event.BLOCKED, Status.BLOCKED, "Blocked"),
    ],
)
def test_other_tasks_show_no_goal_and_never_arrive(kind, status, title):
    situation = standing()
    situation.add_event(Event(kind=Event.GOAL, sequence=1, goal_count=1), 0)
    situation.add_event(Event(kind=kind, sequence=2, goal_count=2), 0)
    report(situation, 0, status, goal_count=2, sequence=3)
    assert (situation.headline(0).title, situation.goal) == (title, None)


def test_a_new_goal_does_not_make_the_headline_flicker():
    situation = standing()
    situation.add_event(Event(kind=Event.GOAL, goal_count=1), 0)
    report(situation, 0, Status.DRIVING, goal_count=1)
    situation.add_event(Event(kind=Event.GOAL, goal_count=2), 0)
    assert situation.headline(0).title == "Driving"


def test_it_drives_by_stick_only_until_that_is_let_go():
    situation = standing()
    situation.add_event(Event(kind=Event.DRIVE, goal_count=1), 0)
    report(situation, 0, Status.DRIVING, goal_count=1)
    for title in ("Driving", "Balancing"):  # The second is the way back to where it was let go.
        situation.add_command(Command(goal_x=0.5), 0)
        assert (situation.headline(0).title, situation.goal) == (title, None)


@pytest.mark.parametrize(
    ("motors", "title"),
    [
        ({"cause": Motors.START}, "Not armed"),
        ({"cause": Motors.FALL}, "Fallen"),
        ({"cause": Motors.LINK_LOST}, "Motors off"),  # and plugged in again
        ({"cause": "a cause of the future"}, "Motors off"),
        ({"armed": True, "battery_low": True}, "Battery low"),
    ],
)
def test_trouble_stays_with_its_reason_and_the_next_step(motors, title):
    situation = standing()
    for now in (0, 60):
        report(situation, now, armed=motors.get("armed", False))
        situation.add_motors(Motors(reason="the cause", advice="do this", **motors), now)
        headline = situation.headline(now)
        assert (headline.tone, headline.title) == ("trouble", title)
        assert (headline.reason, headline.advice) == ("The cause.", "Do this.")


def test_a_robot_on_the_floor_has_fallen_whichever_limit_it_passed_first():
    situation = standing()
    report(situation, 0, armed=False, tilt=1.5)
    situation.add_motors(Motors(cause=Motors.OVERSPEED), 0)
    assert situation.headline(0).title == "Fallen"


def test_what_falls_silent_is_named():
    situation = standing()
    situation.add_state(state(2), 1.5)
    assert situation.headline(1.5).title == "No controller"
    assert situation.headline(3).title == "No robot"
    situation.add_motors(Motors(cause=Motors.LINK_LOST, advice="plug it in"), 3)
    assert situation.headline(4).title == "Robot not connected"
    assert situation.headline(4).advice == "Plug it in."
    assert situation.headline(6).title == "No robot"
    assert Situation(history.History(0.1, 0.4)).headline(0).title == "No robot"


def test_memory_is_bounded_and_the_wheels_roll():
    situation = standing()
    for step in range(2, 2002):
        situation.add_state(state(step, x=0.02 * step, speed=1.0, yaw_rate=0.5), 0)
        situation.add_command(Command(), 0)
        situation.add_event(Event(kind=Event.REFUSED, text="x" * 10_000), 0)
    past = situation.history
    assert len(past.trail.rows) == history.TRAIL_POINTS
    assert len(past.motion.rows) == len(past.commands.rows) == history.MAX_SAMPLES
    assert len(json.dumps(situation.notices.since(0))) < 25 * MAX_TEXT
    assert past.wheel_angles == pytest.approx([180, 220])  # (1 ∓ 0.1) m/s for 20 s


def test_a_restart_clears_the_past_and_numbers_that_json_lacks_are_ignored():
    situation = standing()
    situation.add_state(state(500, x=1.0), 0)
    situation.add_state(state(1), 0)
    situation.add_state(state(2, tilt=math.nan), 0)
    situation.add_command(Command(lam=math.inf), 0)
    assert list(situation.history.trail.rows) == [(0, 0)]
    assert list(situation.history.motion.rows) == [[0.01, 0, 0]]
    assert (situation.state.sequence, situation.command.lam) == (1, 0)


def test_a_copy_of_a_feed_stays_equal_to_it_however_seldom_it_is_updated():
    feed, copy, total = history.Feed(5), [], 0
    for row in range(60):
        if row in (20, 41):
            feed.rows.clear()
        feed.add(row)
        if row in (0, 1, 4, 17, 21, 22, 40, 59):
            update, total = feed.since(total), feed.total
            copy = (copy + update["add"])[-update["keep"] :]
            assert copy == list(feed.rows)
