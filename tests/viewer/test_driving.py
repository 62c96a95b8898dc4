"""The page in Chromium, on a running `mip up`, through a link that can be paused."""

import signal
import subprocess
from contextlib import closing

import psutil
import pytest
from browser import CHROMIUM, chromium, spot
from live import Visit, expect, ros_node, serving
from rcl_interfaces.srv import ListParameters
from rclpy.executors import SingleThreadedExecutor
from relay import Relay
from stand_ins import wait_for

from doi_msgs.msg import Command, State
from doi_ros import topics
from doi_ros.inbox import Inbox

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on the PATH")
NAMESPACE = "/viewed"


class System:
    def __init__(self, process, port, node):
        self.process, self.port, self.node = process, port, node
        self._states = Inbox(node, State, topics.STATE, topics.LOOP_SUBSCRIBER)
        self._commands = Inbox(node, Command, topics.COMMAND, topics.LOOP_SUBSCRIBER)

    def state(self):
        return wait_for(lambda: list(self._states.take()))[-1][0]

    def command(self):
        return wait_for(lambda: list(self._commands.take()))[-1][0]


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    command = ["mip", "up", "viewer_port:=0", f"namespace:={NAMESPACE}"]
    log = tmp_path_factory.mktemp("viewer") / "log"
    with serving(command, log) as (process, port), ros_node("watcher", NAMESPACE) as node:
        yield System(process, port, node)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def test_goals_lambda_and_the_buttons(system, browser):
    with Visit(browser, system.port, touch=True) as phone:
        tab = phone.tab
        phone.shows("Balancing")
        tab.tap("#lambda-text")
        tab.keyboard.type("-0.7\n", delay=150)  # with frames between the keys
        wait_for(lambda: system.command().lam == -0.7)
        tab.fill("#lambda-text", "−7")
        tab.keyboard.press("Enter")
        phone.notices("from −1 to 1")
        tab.tap("#notices p")  # away
        subprocess.run(["mip", "lambda", "0.3", "-n", NAMESPACE, "--patience", "60"], check=True)
        expect(tab.locator("#lambda-slider")).to_have_value("0.3")
        expect(tab.locator("#lambda-text")).to_have_value("0.30")

        phone.fingers.tap(spot(tab, "#scene", 0.75, 0.55))
        phone.shows("Arrived", "from the goal")
        assert system.state().x == pytest.approx(system.command().goal_x, abs=0.06)
        assert system.state().x > 0.15
        phone.fingers.tap(spot(tab, "#scene", 0.5, 0.15))
        phone.shows("Driving")
        tab.tap("#brake")
        phone.shows("Holding")
        tab.tap("#push")
        phone.notices("Pushed")
        assert system.state().armed

        tab.tap("#cut")
        phone.shows("Power cut")
        assert not system.state().armed and tab.locator("#advice").text_content()
        tab.tap("#reset")
        phone.shows("Balancing")
        assert system.state().armed


def test_a_paused_link_brakes_the_stick_and_of_its_old_orders_only_brake_counts(system, browser):
    with closing(Relay(system.port)) as link, Visit(browser, link.port, touch=True) as phone:
        tab, fingers = phone.tab, phone.fingers
        floor, cut, brake = spot(tab, "#scene", 0.2, 0.3), spot(tab, "#cut"), spot(tab, "#brake")
        phone.shows("Balancing")
        forward = spot(tab, "#stick", 0.5, 0.1)
        phone.steer(lambda: fingers.down(forward), lambda: system.state().speed > 0.4)
        link.pause()
        assert phone.seconds_until("No connection") < 2
        wait_for(lambda: abs(system.state().speed) < 0.05, patience=3)
        link.resume()
        phone.shows("Balancing")  # with the thumb still down
        fingers.up()

        goal_count = system.command().goal_count
        link.pause()
        fingers.tap(floor)
        fingers.tap(cut)
        phone.seconds_until("No connection")
        fingers.tap(brake)
        phone.notices("Power cut not confirmed")
        phone.notices("Brake not confirmed")
        link.resume()
        phone.notices("Power cut refused. It came too late")
        phone.notices("Goal refused. It came too late")
        phone.shows("Holding")
        assert system.state().armed and system.command().goal_count == goal_count + 1


def test_it_lists_its_parameters_and_has_no_way_to_arm_or_to_command_the_motors(system):
    client = system.node.create_client(ListParameters, "doi_viewer/list_parameters")
    assert client.wait_for_service(30)
    answer = client.call_async(ListParameters.Request())
    executor = SingleThreadedExecutor(context=system.node.context)
    executor.add_node(system.node)
    executor.spin_until_future_complete(answer, 30)
    executor.shutdown()
    assert {"robot", "port", "network"} <= set(answer.result().result.names)

    def names(query):
        return {name.removeprefix(f"{NAMESPACE}/") for name, _ in query("doi_viewer", NAMESPACE)}

    wait_for(lambda: "doi_viewer" in system.node.get_node_names())
    wait_for(lambda: len(names(system.node.get_client_names_and_types_by_node)) >= 5)
    assert names(system.node.get_client_names_and_types_by_node) == {
        *(topics.HOLD, topics.STOP, topics.PUSH, topics.RESET),
        "doi_controller/set_parameters",
    }
    published = names(system.node.get_publisher_names_and_types_by_node)
    assert published - {"/rosout", "/parameter_events", topics.VELOCITY} == {topics.GOAL}


def test_the_loop_goes_on_while_the_viewer_hangs(system):
    children = psutil.Process(system.process.pid).children(recursive=True)
    (viewer,) = (p for p in children if any(part.endswith("/viewer") for part in p.cmdline()))
    assert viewer.nice() > psutil.Process(system.process.pid).nice()
    viewer.send_signal(signal.SIGSTOP)
    try:
        start = system.state().sequence
        wait_for(lambda: system.state().sequence > start + 200)
        assert system.state().armed
    finally:
        viewer.send_signal(signal.SIGCONT)


def test_the_end_of_mip_up_during_a_drive_shows(system, browser):
    """The last test, since it ends the system."""
    with Visit(browser, system.port, touch=False) as desktop:
        expect(desktop.tab.locator("#hint")).to_be_visible()  # so it takes goals
        desktop.tab.mouse.click(*spot(desktop.tab, "#scene", 0.5, 0.15))
        desktop.shows("Driving", "from the goal")
        system.process.terminate()
        desktop.shows("No connection", "Disconnected")
        desktop.tab.keyboard.press("Space")
        desktop.notices("The robot may still be driving")
        assert "from the goal" not in desktop.tab.locator("#headline").text_content()
