"""Whatever fails, the motors stop, stay stopped, and can be armed again. On a simulated clock."""

import math

import numpy as np
import pytest
from lockstep_rig import robot_file

from doi_core.errors import InputError
from doi_sim.virtual_teensy.teensy import VirtualTeensy
from mip_hw_bridge.bridge import make_link
from mip_robot.control.arming import Reason
from mip_robot.description.file import load_robot
from mip_robot.state import Pose

BOTH = ["framed", "thesis"]


def driving(rig):
    rig.start().goal = Pose(0.8, 0.0, 0.0)
    rig.run(0.5)
    rig.time_until(lambda: min(map(abs, rig.teensy.duties)) > 0.01, 1)
    return rig


def assert_stops_for_good(rig, mend=lambda: None):
    rig.run(0.1)
    for tick in range(120):
        if tick == 20:  # by now the gap is too long for balancing to resume
            mend()
        assert rig.teensy.duties == (0, 0)
        rig.run(0.01)
    assert not rig.arming.armed


@pytest.mark.parametrize("protocol", BOTH)
def test_it_starts_disarmed_and_reports_its_state_all_the_same(make_rig, protocol):
    rig = make_rig(protocol)
    rig.controller = lambda state: (1.0, 1.0)
    assert_stops_for_good(rig)
    assert len(rig.states) > 105


def test_arming_waits_for_the_gyros_calibration(make_rig):
    rig = make_rig()
    rig.run(0.5)
    assert "not calibrated" in rig.arm()


@pytest.mark.parametrize("protocol", BOTH)
def test_arming_is_refused_away_from_upright(make_rig, protocol):
    rig = make_rig(protocol)
    rig.teensy.body.held_at = 0.5
    rig.run(3.5)
    assert "leans 29°" in rig.arm()


@pytest.mark.parametrize("protocol", BOTH)
@pytest.mark.parametrize(
    ("controller", "reason"),
    [(None, Reason.SILENT), (lambda state: (math.nan, 0.5), Reason.BAD_COMMAND)],
    ids=["silent", "nan"],
)
def test_a_failed_controller(make_rig, protocol, controller, reason):
    rig = driving(make_rig(protocol))
    rig.controller = controller
    assert_stops_for_good(rig, lambda: setattr(rig, "controller", rig.policy_command))
    assert rig.arming.reason == reason


@pytest.mark.parametrize("protocol", BOTH)
def test_a_bridge_that_is_closed(make_rig, protocol):
    rig = driving(make_rig(protocol))
    rig.bridge.close()
    rig.bridge_runs = False
    rig.run(0.03)
    assert rig.teensy.duties == (0, 0)


def test_a_bridge_that_hangs_and_wakes(make_rig):
    rig = driving(make_rig())
    rig.bridge_runs = False
    assert_stops_for_good(rig, lambda: setattr(rig, "bridge_runs", True))


@pytest.mark.parametrize("seconds", [0.05, 0.06, 0.12])
@pytest.mark.parametrize(
    ("protocol", "part"),
    [("framed", "controller"), ("framed", "bridge_runs"), ("thesis", "controller")],
)
def test_balancing_resumes_after_a_stall(make_rig, protocol, part, seconds):
    rig = driving(make_rig(protocol))
    working = getattr(rig, part)
    setattr(rig, part, None)
    rig.run(seconds)
    assert seconds < 0.1 or rig.teensy.duties == (0, 0)
    setattr(rig, part, working)
    rig.run(3)
    assert (rig.arming.summary, rig.arming.episode) == ("armed", 1)
    assert rig.state.x == pytest.approx(0.8, abs=0.15)


def test_commands_that_get_lost_on_the_wire_for_long_disarm(make_rig):
    rig = driving(make_rig())
    write, rig.bridge.port.write = rig.bridge.port.write, lambda data: None
    assert_stops_for_good(rig, lambda: setattr(rig.bridge.port, "write", write))
    assert rig.arming.reason is Reason.LINK_LOST


@pytest.mark.parametrize(
    ("protocol", "fault", "words"),
    [
        ("framed", "unplugged", "unplugged"),
        ("framed", "reset", "unplugged"),
        ("framed", "frozen_imu", "IMU is frozen"),
        ("thesis", "reset", "link to the robot was lost"),
        ("thesis", "frozen_imu", "IMU is frozen"),
    ],
)
def test_a_failed_board_or_cable_and_arming_after_its_return(make_rig, protocol, fault, words):
    rig = driving(make_rig(protocol))
    rig.teensy.set_faults([fault])
    rig.teensy.body.push(speed=0.2)  # on `thesis`, a frozen IMU shows only when the speed changes
    assert_stops_for_good(rig)
    assert words in rig.arming.summary
    rig.teensy.body.held_at = 0.0
    rig.run(1)
    rig.teensy.set_faults([])
    assert rig.time_until(lambda: rig.arm() is None, 2) > 0
    rig.run(2)
    assert rig.arming.armed
    steps = np.diff(np.array(rig.states)[:, :3], axis=0)
    assert np.abs(steps).max() < 0.03, "odometry never jumps"


def test_the_thesis_firmware_drives_on_for_half_a_second_when_its_cable_is_pulled(make_rig):
    rig = driving(make_rig("thesis"))
    rig.teensy.set_faults(["unplugged", "lifted"])
    assert rig.time_until(lambda: not any(rig.teensy.duties), 1) == pytest.approx(0.5, abs=0.03)


def test_a_reboot_that_leaves_the_port_open(make_rig):
    rig = driving(make_rig())
    rig.teensy.cable.unplug = lambda: None  # as on a UART
    rig.teensy.set_faults(["reset"])
    rig.teensy.advance(0)
    rig.teensy.set_faults([])
    before = rig.state
    rig.run(0.03)
    assert rig.state[:3] == pytest.approx(before[:3], abs=0.01)
    assert_stops_for_good(rig)
    assert "restarted" in rig.arming.summary
    assert rig.bridge.driver.counts["reboots"] == 1


def test_a_low_battery_warns_and_only_an_empty_one_cuts_the_motors(make_rig):
    rig = make_rig().start()
    rig.teensy.set_faults(["low_battery"])
    rig.run(4)
    assert rig.arming.armed and "battery is low" in rig.bridge.reading.battery_warning
    assert "battery is low" in rig.arm()
    rig.teensy.set_faults(["empty_battery"])
    rig.time_until(lambda: not rig.arming.armed, 2)
    assert rig.arming.reason is Reason.BATTERY


@pytest.mark.parametrize(
    ("volts", "hardware", "charged"),
    [(6, {}, 8.05), (12, {"battery_low": 11.1}, 12.6), (20, {"battery_divider": 6.45}, 20.1)],
)
def test_the_battery_follows_the_motors_voltage(make_rig, tmp_path, volts, hardware, charged):
    file = robot_file(tmp_path / "robot.yaml", motors={"voltage": volts}, hardware=hardware)
    assert make_rig(robot=file).start().bridge.reading.battery == pytest.approx(charged, abs=0.2)


def test_a_battery_too_high_for_the_boards_pin_is_refused_but_its_file_opens(tmp_path):
    file = robot_file(tmp_path / "robot.yaml", motors={"voltage": 20})
    robot = load_robot(file)
    for start in (lambda: make_link(robot, "", "framed"), lambda: VirtualTeensy(file, tmp_path)):
        with pytest.raises(InputError, match="5.2 V on the board's pin.*18 kΩ.*divider: 6.45"):
            start()


def test_a_limit_for_one_cell_is_not_taken_for_the_whole_batterys(tmp_path):
    robot = load_robot(robot_file(tmp_path / "robot.yaml", hardware={"battery_low": 3.5}))
    with pytest.raises(InputError, match="such as 10.5 for 3 LiPo cells"):
        make_link(robot, "", "framed")


def test_a_battery_beyond_the_pins_scale_is_not_armed(make_rig):
    rig = make_rig()
    rig.teensy.electronics.battery = lambda: 16.8
    rig.run(3)
    assert "too much for the board's pin" in rig.arm()


def test_a_larger_battery_than_assumed_is_not_armed_and_so_never_drained(make_rig, tmp_path):
    rig = make_rig(robot=robot_file(tmp_path / "robot.yaml", motors={"voltage": 6}), built_as="mip")
    rig.run(2)
    assert "Set hardware.battery_low" in rig.arm()


@pytest.mark.parametrize("protocol", BOTH)
def test_a_fall(make_rig, protocol):
    rig = make_rig(protocol).start()
    rig.controller = lambda state: (-0.05, -0.05)
    rig.teensy.body.push(tilt_rate=2.0)
    rig.time_until(lambda: rig.teensy.body.state[3] >= 1.3, 2)
    assert_stops_for_good(rig, lambda: setattr(rig.teensy.body, "held_at", 0.0))


@pytest.mark.parametrize("protocol", BOTH)
def test_a_robot_that_is_lifted(make_rig, protocol):
    rig = make_rig(protocol).start()
    rig.teensy.set_faults(["lifted"])
    rig.teensy.body.held_at = 0.2
    rig.time_until(lambda: not rig.arming.armed, 2)
    assert rig.arming.reason in (Reason.LIFTED, Reason.OVERSPEED, Reason.SATURATED)
    assert_stops_for_good(rig)


@pytest.mark.parametrize("protocol", BOTH)
def test_a_command_is_a_share_of_the_motors_rated_voltage(make_rig, tmp_path, protocol):
    rig = make_rig(
        protocol,
        robot_file(
            tmp_path / "robot.yaml", motors={"voltage": "6 V"}, hardware={"battery_low": 10.5}
        ),
    )
    rig.controller = lambda state: (0.2, -0.2)
    rig.teensy.set_faults(["lifted"])
    rig.start()
    volts = np.multiply(rig.teensy.duties, rig.teensy.electronics.battery())
    assert volts == pytest.approx([1.2, -1.2], abs=0.05)
