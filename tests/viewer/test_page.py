"""The page in Chromium, served by the viewer's process. The test plays the robot."""

import io
import math
import re
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from browser import CHROMIUM, DESKTOP, PHONE, PHONE_ON_ITS_SIDE, chromium, spot
from geometry_msgs.msg import PoseStamped, TwistStamped
from live import Visit, expect, ros_node, serving
from PIL import Image
from rclpy.executors import SingleThreadedExecutor
from stand_ins import state, wait_for
from std_srvs.srv import Trigger

from doi_control.supervisor import command_line
from doi_control.system import describe
from doi_msgs.msg import Event, Motors, State, Status
from doi_ros import poses, topics

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on the PATH")
NAMESPACE = "/staged"


class StagedRobot:
    """Stands wherever it is put, and notes what it is told."""

    def __init__(self, node):
        self.node, self._state = node, state(sequence=100_000)
        self.reset()
        self.states = node.create_publisher(State, topics.STATE, 10)
        self._statuses = node.create_publisher(Status, topics.STATUS, topics.LATCHED)
        self._motors = node.create_publisher(Motors, topics.MOTORS, topics.LATCHED)
        self._events = node.create_publisher(Event, topics.EVENTS, topics.RECENT)
        node.create_subscription(PoseStamped, topics.GOAL, self._on_goal, 10)
        node.create_subscription(TwistStamped, topics.VELOCITY, self._on_velocity, 10)
        for name in (topics.HOLD, topics.STOP):
            node.create_service(Trigger, name, partial(self._on_call, name))
        node.create_timer(0.05, self._report)

    def reset(self):
        self.values, self.motors = {}, Motors(armed=True)
        self.goals, self.velocities, self.calls = [], [], []

    def refuse(self, text):
        self._events.publish(Event(header=self._state.header, kind=Event.REFUSED, text=text))

    def next_goal(self):
        return wait_for(lambda: self.goals and self.goals.pop(0))

    def drives(self, forward, left):
        """A check of whether the newest velocity has these signs."""
        return lambda: self.velocities and tuple(np.sign(self.velocities[-1])) == (forward, left)

    def _on_goal(self, message):
        self.goals.append(poses.from_message(message.pose))

    def _on_velocity(self, message):
        self.velocities.append((message.twist.linear.x, message.twist.angular.z))

    def _on_call(self, name, _, response):
        self.calls.append(name)
        response.success = True
        return response

    def _report(self):
        motors = self.motors
        if motors.cause != Motors.LINK_LOST:
            self._state = state(self._state.sequence + 5, armed=motors.armed, **self.values)
            self.states.publish(self._state)
            self._statuses.publish(Status(header=self._state.header, status=Status.ARRIVED))
        motors.header = self._state.header
        self._motors.publish(motors)


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    system = describe({"viewer_port": "0", "namespace": NAMESPACE})
    (viewer,) = (process for process in system.processes if process.name == "doi_viewer")
    log = tmp_path_factory.mktemp("viewer") / "log"
    with serving(command_line(system, viewer), log) as (_, port):
        yield port


@pytest.fixture(scope="module")
def staged():
    with ros_node("doi_controller", NAMESPACE) as node:
        robot = StagedRobot(node)
        executor = SingleThreadedExecutor(context=node.context)
        executor.add_node(node)
        thread = threading.Thread(target=executor.spin)
        thread.start()
        yield robot
        executor.shutdown()
        thread.join()


@pytest.fixture
def robot(staged):
    staged.reset()
    return staged


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def visit_at_rest(browser, port, touch):
    with Visit(browser, port, touch) as visit:
        visit.shows("Balancing")
        expect(visit.tab.locator("#place")).to_have_text("0.00, 0.00")
        yield visit


@pytest.fixture
def phone(browser, port, robot):
    yield from visit_at_rest(browser, port, touch=True)


@pytest.fixture
def desktop(browser, port, robot):
    yield from visit_at_rest(browser, port, touch=False)


def painted(tab, colour):
    """The pixels of the scene, as rows of x and y in the tab, that have a colour."""
    box = tab.locator("#scene").bounding_box()
    picture = Image.open(io.BytesIO(tab.screenshot(clip=box))).convert("RGB")
    red, _, blue = np.moveaxis(np.array(picture, int), 2, 0)
    rows, columns = np.nonzero({"blue": blue - red, "orange": red - blue}[colour] > 100)
    return np.stack([columns + box["x"], rows + box["y"]], axis=1)


def bearing(start, end):
    return math.atan2(end.y - start.y, end.x - start.x)


def test_a_tap_is_a_goal_and_a_drag_gives_its_heading(phone, robot):
    fingers, (here, there) = phone.fingers, (spot(phone.tab, "#scene", x, 0.7) for x in (0.2, 0.8))
    for words in ("#readings", "#hint"):  # None of these taps is a goal.
        fingers.tap(spot(phone.tab, words))
    phone.tab.focus("#lambda-text")
    fingers.tap(there)
    fingers.down(here)
    arrow = wait_for(lambda: painted(phone.tab, "orange").tolist())
    assert math.dist(np.mean(arrow, axis=0), here) < 20  # so the way there and back agree
    fingers.up()
    first = robot.next_goal()
    assert first.yaw == pytest.approx(math.atan2(first.y, first.x))
    fingers.tap(there)
    second = robot.next_goal()

    fingers.down(here)
    fingers.move(there)
    fingers.up()
    dragged = robot.next_goal()
    assert dragged == pytest.approx((first.x, first.y, bearing(first, second)), abs=0.02)

    size = len(painted(phone.tab, "blue"))
    left, right = (spot(phone.tab, "#scene", x, 0.7) for x in (0.35, 0.65))
    fingers.down(left, right)
    fingers.move(here, there)
    fingers.up()
    wait_for(lambda: len(painted(phone.tab, "blue")) > 2 * size)
    assert not robot.goals


def test_the_mouse_sends_goals_and_turns_the_view(desktop, robot):
    tab, mouse = desktop.tab, desktop.tab.mouse
    here, there = spot(tab, "#scene", 0.3, 0.7), spot(tab, "#scene", 0.7, 0.7)
    mouse.click(*here)
    first = robot.next_goal()
    tab.keyboard.down("Shift")
    mouse.click(*here)
    tab.keyboard.up("Shift")
    assert robot.next_goal() == pytest.approx((0, 0, first.yaw), abs=0.02)

    mouse.down()
    mouse.move(*there)
    mouse.up()
    mouse.click(*here)
    turned = robot.next_goal()
    assert math.dist(turned[:2], first[:2]) > 0.3
    assert math.hypot(*turned[:2]) == pytest.approx(math.hypot(*first[:2]), abs=0.1)
    tab.click("#find")
    tab.evaluate("() => new Promise(requestAnimationFrame)")
    mouse.click(*here)
    assert robot.next_goal() == pytest.approx(first, abs=0.02)


def test_robot_and_halts_stay_in_view_at_every_size_and_place(phone, robot):
    tab = phone.tab
    tab.tap("#show-plots")
    for (width, height), x in ((PHONE, 4.0), (PHONE_ON_ITS_SIDE, -300.0), (DESKTOP, 0.0)):
        tab.set_viewport_size({"width": width, "height": height})
        robot.values = {"x": x, "yaw": 2.5 * math.pi}
        expect(tab.locator("#place")).to_contain_text(f"{abs(x):.2f}")
        expect(tab.locator("#heading")).to_have_text("90°")
        for control in ("#brake", "#cut", "#stick", "#lambda-slider", "#command-plot"):
            expect(tab.locator(control)).to_be_in_viewport(ratio=1)
        assert math.dist(spot(tab, "#brake"), spot(tab, "#cut")) > 180
        assert math.dist(np.median(painted(tab, "blue"), axis=0), spot(tab, "#scene")) < 130
    assert tab.title() == "Balancing · staged"


def test_the_stick_drives_until_it_is_let_go_or_a_second_finger_brakes(phone, robot):
    tab, fingers = phone.tab, phone.fingers
    assert not robot.node.count_publishers(topics.VELOCITY)

    def push_to(across, down):
        fingers.down(spot(tab, "#stick"))
        fingers.move(spot(tab, "#stick", across, down))

    for place, signs in (((0.52, -0.5), (1, 0)), ((0.2, 0.8), (-1, 1))):
        phone.steer(partial(push_to, *place), robot.drives(*signs))
        fingers.up()
        wait_for(robot.drives(0, 0))

    thumb = spot(tab, "#stick", 0.9, 0.5)
    phone.steer(lambda: fingers.down(thumb), robot.drives(0, -1))
    fingers.down(thumb, spot(tab, "#brake"))
    wait_for(lambda: robot.calls == [topics.HOLD])
    fingers.move(spot(tab, "#stick", 0.5, 0.1), spot(tab, "#brake"))
    wait_for(lambda: not robot.node.count_publishers(topics.VELOCITY))
    assert robot.velocities[-1] == (0, 0)
    fingers.up()


def test_keys_drive_and_brake_and_a_hidden_page_lets_go(desktop, robot):
    tab, keyboard = desktop.tab, desktop.tab.keyboard
    desktop.steer(lambda: (keyboard.down("ArrowUp"), keyboard.down("a")), robot.drives(1, 1))
    desktop.let_go()
    wait_for(robot.drives(0, 0))

    tab.focus("#cut")
    keyboard.press("Space")
    wait_for(lambda: robot.calls)
    tab.click("#cut")
    wait_for(lambda: robot.calls == [topics.HOLD, topics.STOP])

    desktop.steer(lambda: keyboard.down("s"), robot.drives(-1, 0))
    set_hidden = """value => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""  # Playwright keeps its tabs visible.
    tab.evaluate(set_hidden, True)
    wait_for(robot.drives(0, 0))

    tab.click("#cut")  # Without a connection. Only the brake is made up for.
    keyboard.press("Space")
    desktop.notices("Brake not sent")
    tab.evaluate(set_hidden, False)
    expect(tab.locator(".alarm")).to_have_text([re.compile("^Power cut not sent")])
    assert robot.calls == [topics.HOLD, topics.STOP, topics.HOLD]


def test_trouble_stays_on_screen_and_text_from_ros_stays_text(phone, robot):
    markup = "<img src=x onerror=alert(1)><b>bold</b>"
    robot.motors = Motors(cause=Motors.FALL, reason=markup, advice=f"run `{markup}`")
    phone.shows("Fallen", f"{markup}. Run {markup}.")
    expect(phone.tab.locator("#hint")).to_be_hidden()
    phone.fingers.tap(spot(phone.tab, "#scene", 0.2, 0.7))
    phone.notices("Goal refused. Fallen.")
    robot.refuse(f"{markup} is no frame")
    phone.notices(f"{markup} is no frame")
    assert phone.tab.locator("img, b").count() == 0

    robot.motors = Motors(armed=True, battery_low=True, reason="10.1 V", advice="charge it")
    phone.shows("Battery low", "10.1 V", "Charge it")
    phone.fingers.tap(spot(phone.tab, "#stick", 0.5, 0.1))
    phone.notices("Not driving. Battery low.")
    robot.motors = Motors(cause=Motors.LINK_LOST, reason="unplugged", advice="plug it in")
    phone.shows("Robot not connected", "Unplugged", "Plug it in")
    expect(phone.tab.locator("#speed")).to_have_text("–")
    assert not robot.goals and not robot.velocities

    robot.refuse("it is unplugged")
    phone.notices("It is unplugged")
    robot.motors = Motors(armed=True)
    phone.shows("Balancing")
    assert not phone.tab.locator("#notices").text_content()


def test_a_replayed_bag_does_not_move_the_picture(desktop, robot):
    for sequence in range(1, 40):
        robot.states.publish(state(sequence, x=5.0))
        time.sleep(0.01)
        assert desktop.tab.locator("#place").text_content() == "0.00, 0.00"


def test_another_page_can_neither_connect_nor_frame_it(browser, port, tmp_path):
    address = f"http://127.0.0.1:{port}"
    (tmp_path / "index.html").write_text(f'<iframe src="{address}"></iframe>')
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, args=[0.02], daemon=True).start()
        tab = browser.new_page()
        with tab.expect_console_message(lambda line: "frame-ancestors" in line.text):
            tab.goto(f"http://127.0.0.1:{other.server_port}")
        other.shutdown()
    connect = """url => new Promise(done => {
        const socket = new WebSocket(url);
        socket.onopen = () => done(true);
        socket.onerror = () => done(false);
    })"""
    assert not tab.evaluate(connect, f"ws://127.0.0.1:{port}/socket")
    tab.goto(address)
    assert tab.evaluate(connect, f"ws://127.0.0.1:{port}/socket")
    tab.close()
