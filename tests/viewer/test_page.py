"""The page in headless Chromium, on a running `mip up`."""

import io
import math
import re
import signal
import subprocess
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import psutil
import pytest
import rclpy
import viser
from browser import CHROMIUM, browser_context
from PIL import Image

from doi_msgs.msg import Command, State
from doi_ros import topics
from doi_ros.inbox import Inbox

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on the PATH")
NAMESPACE = "/viewed"


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


class System:
    def __init__(self, process, address, node):
        self.process, self.address, self.node = process, address, node
        self._states = Inbox(node, State, topics.STATE, topics.LOOP_SUBSCRIBER)
        self._commands = Inbox(node, Command, topics.COMMAND, topics.LOOP_SUBSCRIBER)

    def state(self):
        return wait_for(lambda: list(self._states.take()))[-1][0]

    def command(self):
        return wait_for(lambda: list(self._commands.take()))[-1][0]


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    log = tmp_path_factory.mktemp("viewer") / "log"
    arguments = ["viewer_port:=0", f"namespace:={NAMESPACE}"]
    with log.open("w") as file:
        process = subprocess.Popen(["mip", "up", *arguments], stdout=file, stderr=file)
    context = rclpy.Context()
    context.init()
    node = rclpy.create_node("watcher", namespace=NAMESPACE, context=context)
    try:
        found = wait_for(lambda: re.search(r"http://127\S+", log.read_text()) or process.poll())
        assert process.poll() is None, log.read_text()
        yield System(process, found[0], node)
    finally:
        node.destroy_node()
        context.shutdown()
        process.terminate()
        process.wait(60)
    assert "Traceback" not in log.read_text()


@pytest.fixture(scope="module")
def browser():
    with browser_context(760, 620, scale=0.5) as context:
        yield context


def centre_of(page, colour):
    """Where in the scene the pixels are that `colour(red, green, blue)` picks, if it has some."""
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    rows, columns = np.nonzero(colour(*np.moveaxis(np.array(picture, int)[:, :215], 2, 0)))
    return (2 * columns.mean(), 2 * rows.mean()) if len(rows) > 10 else None


def blue(red, _, blue):
    return blue > red + 90


def orange(red, _, blue):
    return red > blue + 90


def test_driving_from_the_page(system, browser):
    page = browser.new_page()
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
    page.goto(system.address)
    page.get_by_text("arrived").wait_for()
    page.add_style_tag(content=".mantine-Notification-root { display: none }")
    home = wait_for(lambda: centre_of(page, blue))

    def button(name):
        page.get_by_role("button", name=name).click()

    # The goal is drawn under the pointer only if the way there and the way back agree.
    click = (330, 420)
    page.mouse.click(*click)
    wait_for(lambda: system.command().goal_count == 1)
    goal = system.command()
    assert goal.goal_x > 0.1 and goal.goal_y < -0.1
    assert goal.goal_yaw == pytest.approx(math.atan2(goal.goal_y, goal.goal_x), abs=0.3)
    wait_for(lambda: math.dist(centre_of(page, orange) or home, click) < 60)
    wait_for(lambda: centre_of(page, blue)[0] > home[0] + 50)

    page.keyboard.down("Shift")
    page.mouse.click(100, 300)
    page.keyboard.up("Shift")
    wait_for(lambda: system.command().goal_count == 2)
    turned = system.command()
    assert (turned.goal_x, turned.goal_y) == (goal.goal_x, goal.goal_y) and turned.goal_yaw > 1.6

    page.get_by_role("slider").press("ArrowRight")
    wait_for(lambda: system.command().lam == 0.05)
    subprocess.run(["mip", "lambda", "0.3", "-n", NAMESPACE, "--patience", "60"], check=True)
    page.locator("[role=slider][aria-valuenow='0.3']").wait_for()
    assert page.locator(".uplot canvas").count() == 3

    button("Push")
    page.get_by_text("pushed").wait_for()
    button("Stop")
    wait_for(lambda: not system.state().armed)
    page.get_by_text(re.compile("disarmed|fallen")).first.wait_for()
    button("Reset")
    wait_for(lambda: system.state().armed)

    assert not errors
    assert [
        url for url in requests if not url.removeprefix("blob:").startswith(system.address)
    ] == []
    page.close()


def test_it_has_no_way_to_arm_or_to_command_the_motors(system):
    def names(query):
        return {name.removeprefix(f"{NAMESPACE}/") for name, _ in query("doi_viewer", NAMESPACE)}

    wait_for(lambda: "doi_viewer" in system.node.get_node_names())
    wait_for(lambda: len(names(system.node.get_client_names_and_types_by_node)) >= 5)
    assert names(system.node.get_client_names_and_types_by_node) == {
        *(topics.HOLD, topics.STOP, topics.PUSH, topics.RESET),
        "doi_controller/set_parameters",
    }
    published = names(system.node.get_publisher_names_and_types_by_node)
    assert published - {"/rosout", "/parameter_events"} == {topics.GOAL}


def test_another_page_can_neither_connect_nor_frame_it(system, browser, tmp_path):
    (tmp_path / "index.html").write_text(f'<iframe src="{system.address}"></iframe>')
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page = browser.new_page()
        with page.expect_console_message(lambda line: "frame-ancestors" in line.text):
            page.goto(f"http://127.0.0.1:{other.server_port}")
        other.shutdown()
    connect = """([url, protocol]) => new Promise(done => {
        const socket = new WebSocket(url, protocol);
        socket.onopen = () => done(true);
        socket.onerror = () => done(false);
    })"""
    target = [system.address.replace("http", "ws"), f"viser-v{viser.__version__}"]
    assert not page.evaluate(connect, target)
    page.goto(system.address, wait_until="commit")
    assert page.evaluate(connect, target)
    page.close()


def test_the_loop_goes_on_while_the_viewer_hangs(system):
    children = psutil.Process(system.process.pid).children(recursive=True)
    (viewer,) = (p for p in children if any(part.endswith("/viewer") for part in p.cmdline()))
    assert viewer.nice() > psutil.Process(system.process.pid).nice()
    viewer.send_signal(signal.SIGSTOP)
    try:
        start = system.state().sequence
        wait_for(lambda: system.state().sequence > start + 400)
        assert system.state().armed
    finally:
        viewer.send_signal(signal.SIGCONT)
