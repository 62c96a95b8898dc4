"""Headless Chromium, as found on the PATH, and fingers for it."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
PHONE, PHONE_ON_ITS_SIDE, DESKTOP = (390, 720), (780, 340), (1100, 680)
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*, EXCLUDE localhost",
]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
        yield browser
        browser.close()


def new_tab(browser, size, touch=False, scale=1):
    width, height = size
    tab = browser.new_page(
        viewport={"width": width, "height": height},
        has_touch=touch,
        is_mobile=touch,
        device_scale_factor=scale,
    )
    tab.set_default_timeout(30_000)
    return tab


def spot(tab, selector, across=0.5, down=0.5):
    """A pixel of an element, given in fractions of its width and height."""
    box = tab.locator(selector).bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


class Fingers:
    """Touches that enter the browser where a screen's do, and not as scripted events."""

    def __init__(self, tab):
        self._session = tab.context.new_cdp_session(tab)
        self._touching = False

    def down(self, *pixels):
        self._send("touchStart", pixels)

    def move(self, *pixels):
        self._send("touchMove", pixels)

    def up(self):
        if self._touching:
            self._send("touchEnd", [])

    def tap(self, pixel):
        self.down(pixel)
        self.up()

    def _send(self, kind, pixels):
        self._touching = bool(pixels)
        points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(pixels)]
        self._session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
