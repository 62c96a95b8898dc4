"""Make demo.gif and phone.png by driving the simulated robot from the live view.

    ./run python docs/media/make_demo.py

The film runs in real time, so make it while the computer is otherwise idle. Needs Chromium.
"""

import io
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, Page

sys.path.append(str(Path(__file__).parents[2] / "tests/viewer"))
from browser import PHONE, PHONE_ON_ITS_SIDE, Fingers, chromium, new_tab, spot  # noqa: E402
from live import serving  # noqa: E402

NAMESPACE = "demo"  # so that a robot that is running hears none of this
FILM_SIZE = (880, 550)
FRAME_TIME = 0.14  # [s]
FILM_COLOURS = 39  # More make the moving grid costly to store, and fewer lose it.
MAX_BYTES = 2_000_000
PHONE_SCALE = 1.5
MARGIN = 24  # [px] around each phone
FOLDER = Path(__file__).parent


def screenshot(tab: Page) -> Image.Image:
    return Image.open(io.BytesIO(tab.screenshot())).convert("RGB")


def open_page(tab: Page, address: str) -> Page:
    tab.goto(address)
    tab.click("#reset")
    tab.locator("#hint").wait_for()
    return tab


def film(browser: Browser, address: str) -> list[tuple[float, Image.Image]]:
    """Two goals, a curve by the keys and a push. Returns the frames with their times."""
    tab = open_page(new_tab(browser, FILM_SIZE), address)
    frames = []

    def watch(seconds: float) -> None:
        end = time.monotonic() + seconds
        while (now := time.monotonic()) < end:
            frames.append((now, screenshot(tab)))
            time.sleep(max(0.0, now + FRAME_TIME - time.monotonic()))

    watch(0.5)
    for across, down in ((0.82, 0.72), (0.15, 0.62)):
        tab.mouse.click(*spot(tab, "#scene", across, down))
        watch(3.2)
    for key in ("ArrowUp", "ArrowLeft"):
        tab.keyboard.down(key)
    watch(2.0)
    tab.keyboard.press("Space")
    watch(1.4)
    tab.click("#push")
    watch(1.6)
    tab.close()
    return frames


def save_film(frames: list[tuple[float, Image.Image]], path: Path) -> None:
    """One palette for all frames, so that what stays the same is stored once."""
    times, pictures = zip(*frames, strict=True)
    samples = pictures[:: len(pictures) // 8]
    width, height = FILM_SIZE
    sheet = Image.new("RGB", (width, height * len(samples)))
    for row, picture in enumerate(samples):
        sheet.paste(picture, (0, row * height))
    palette = sheet.quantize(FILM_COLOURS, Image.Quantize.FASTOCTREE)
    first, *rest = (p.quantize(palette=palette, dither=Image.Dither.NONE) for p in pictures)
    durations = [1000 * (end - start) for start, end in pairwise(times)] + [1000 * FRAME_TIME]
    first.save(path, save_all=True, append_images=rest, duration=durations, loop=0)
    print(f"{path}: {len(frames)} frames, {path.stat().st_size / 1e6:.2f} MB")
    if path.stat().st_size > MAX_BYTES:
        sys.exit("That is over 2 MB: shorten the film or raise FRAME_TIME.")


def photograph_phone(browser: Browser, address: str) -> list[Image.Image]:
    """Upright on the way to a goal; on its side, driven by the stick; and after a power cut."""
    tab = open_page(new_tab(browser, PHONE, touch=True, scale=PHONE_SCALE), address)
    fingers = Fingers(tab)
    time.sleep(1.0)
    fingers.down(spot(tab, "#scene", 0.8, 0.74))
    fingers.move(spot(tab, "#scene", 0.95, 0.7))
    fingers.up()
    time.sleep(0.9)
    pictures = [screenshot(tab)]

    width, height = PHONE_ON_ITS_SIDE
    tab.set_viewport_size({"width": width, "height": height})
    fingers.down(spot(tab, "#stick", 0.68, 0.2))
    time.sleep(2.0)
    pictures.append(screenshot(tab))
    fingers.up()
    time.sleep(1.0)
    tab.tap("#show-plots")
    tab.tap("#cut")
    time.sleep(2.0)
    pictures.append(screenshot(tab))
    tab.close()
    return pictures


def save_phone(pictures: list[Image.Image], path: Path) -> None:
    upright, upper, lower = pictures
    size = (upright.width + upper.width + 3 * MARGIN, upright.height + 2 * MARGIN)
    sheet = Image.new("RGB", size, "#343a40")
    column = upright.width + 2 * MARGIN
    sheet.paste(upright, (MARGIN, MARGIN))
    sheet.paste(upper, (column, MARGIN))
    sheet.paste(lower, (column, sheet.height - MARGIN - lower.height))
    sheet.quantize(128, Image.Quantize.FASTOCTREE).save(path, optimize=True)


if __name__ == "__main__":
    command = ["mip", "up", "viewer_port:=0", f"namespace:={NAMESPACE}"]
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(command, Path(folder, "log")) as (_, port),
        chromium() as browser,
    ):
        address = f"http://127.0.0.1:{port}"
        save_film(film(browser, address), FOLDER / "demo.gif")
        save_phone(photograph_phone(browser, address), FOLDER / "phone.png")
