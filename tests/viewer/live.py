"""Processes that serve the page, and what the tests of the page share."""

import re
import subprocess
import time
from contextlib import contextmanager

import rclpy
from browser import DESKTOP, PHONE, Fingers, new_tab
from playwright.sync_api import expect
from stand_ins import wait_for

expect.set_options(timeout=30_000)


@contextmanager
def serving(command, log):
    """Run a command until the block ends. Yields its process and the live view's port."""
    with log.open("w") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file)

    def announcement():
        assert process.poll() is None, log.read_text()
        return re.search(r"Live view: http://127\.0\.0\.1:(\d+)\n", log.read_text())

    try:
        yield process, int(wait_for(announcement, patience=90)[1])
    finally:
        process.terminate()
        process.wait(60)
    assert "Traceback" not in log.read_text(), log.read_text()


@contextmanager
def ros_node(name, namespace):
    context = rclpy.Context()
    context.init()
    node = rclpy.create_node(name, namespace=namespace, context=context)
    try:
        yield node
    finally:
        node.destroy_node()
        context.shutdown()


class Visit:
    """The page in a tab. It must not throw, break its content policy or load from elsewhere."""

    def __init__(self, browser, port, touch):
        self.tab = tab = new_tab(browser, PHONE if touch else DESKTOP, touch)
        self.fingers = Fingers(tab)
        self._address = f"http://127.0.0.1:{port}/"
        self._requests, self._errors = [], []
        tab.on("request", lambda request: self._requests.append(request.url))
        tab.on("pageerror", lambda error: self._errors.append(error))
        tab.on("console", lambda line: "Policy" in line.text and self._errors.append(line.text))
        tab.goto(self._address)

    def shows(self, title, *words):
        expect(self.tab.locator("#title")).to_have_text(title)
        for word in words:
            expect(self.tab.locator("#headline")).to_contain_text(word)

    def notices(self, text):
        """Polls faster than `expect`, since after 4 s of a pause the page dials anew."""
        wait_for(lambda: text in self.tab.locator("#notices").text_content())

    def steer(self, take, is_driving):
        """Call `take` and wait for the drive. A busy machine can stall the link, which rightly
        ends a drive, and then the stick is taken anew."""
        knob = self.tab.locator("#stick")
        take()

        def driving():
            if "--right: 0; --down: 0;" in knob.get_attribute("style"):
                self.let_go()
                take()
            return is_driving()

        wait_for(driving)

    def let_go(self):
        self.fingers.up()
        for key in ("ArrowUp", "a", "s"):
            self.tab.keyboard.up(key)

    def seconds_until(self, title):
        start = time.monotonic()
        wait_for(lambda: self.tab.locator("#title").text_content() == title)
        return time.monotonic() - start

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tab.close()
        assert not self._errors
        assert [url for url in self._requests if not url.startswith(self._address)] == []
