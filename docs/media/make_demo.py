"""Make demo.gif from a run of the simulated robot.

    ./run python docs/media/make_demo.py

The run goes through ROS in real time and is recorded. The bag is then shown in the live view frame
by frame, because a browser without a GPU draws too slowly to be filmed. Needs Chromium.
"""

import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import Mock

from PIL import Image
from rosbags.highlevel import AnyReader
from tqdm import tqdm

from doi_control.viewer.page import Page, status_line
from doi_control.viewer.server import LocalServer
from mip_robot.description.file import load_robot

sys.path.append(str(Path(__file__).parents[2] / "tests/viewer"))
from browser import browser_context  # noqa: E402

NAMESPACE = "demo"  # so that a robot that is running hears none of this
ARRIVE = "--wait --timeout 20 --tolerance 0.08"
SCRIPT = [
    f"goal 0.7 0.35 -0.8 {ARRIVE}",
    "lambda 0.5",
    f"goal -0.7 0.3 -2.2 {ARRIVE}",
    "push 0.5",
]
LEAD_IN, LEAD_OUT = 0.3, 2.0  # [s] before the first goal and after the last command
FRAME_TIME = 0.16  # [s]
SIZE = (880, 550)
MAX_BYTES = 2_000_000
OUTPUT = Path(__file__).with_name("demo.gif")


def record(bag: Path) -> None:
    arguments = [f"record:={bag}", "viewer:=false", f"namespace:={NAMESPACE}"]
    with subprocess.Popen(["mip", "up", *arguments]) as system:
        try:
            for line in SCRIPT:
                subprocess.run(["mip", *line.split(), "-n", NAMESPACE], check=True)
            time.sleep(LEAD_OUT)
        finally:
            system.terminate()


def replay(bag: Path, page: Page) -> Iterator[str]:
    """Feed the page a frame's worth of messages at a time, and yield the status."""
    with AnyReader([bag]) as reader:
        wanted = [c for c in reader.connections if c.msgtype.startswith("doi_msgs/")]
        messages = [
            (c.topic.split("/")[-1], reader.deserialize(data, c.msgtype))
            for c, _, data in reader.messages(wanted)
        ]
    steps = round(FRAME_TIME / 0.01)
    start = next(m.sequence for kind, m in messages if kind == "command" and m.goal_count)
    status = ""
    for kind, message in messages:
        if kind == "status":
            status = status_line(message)
        elif kind == "state":
            page.add_state(message)
        else:
            page.add_command(message)
            if message.sequence >= start - LEAD_IN / 0.01 and message.sequence % steps == 0:
                yield status


def film(bag: Path) -> list[Image.Image]:
    server = LocalServer(0, "Balancing robot")
    page = Page(server, load_robot("mip"), remote=Mock())
    server.initial_camera.position = (0.25, -1.15, 0.85)
    server.initial_camera.look_at = (0, -0.15, 0)
    marker = server.gui.add_html("")  # arrives after all that was sent before it
    frames = []
    with browser_context(*SIZE) as context:
        tab = context.new_page()
        tab.add_init_script("history.replaceState(null, '', '?fixedDpr=1')")  # stay sharp if slow
        tab.goto(server.address)
        tab.add_style_tag(content=".mantine-Notification-root { display: none }")
        tab.evaluate(
            "() => new Promise(done => setTimeout(done, 5000))"
        )  # for the lights to fade in
        for number, status in enumerate(tqdm(replay(bag, page), "filming", unit="frame")):
            for _ in range(2):  # about the viewer's own rate, which sets that of the plots
                page.update(status, simulated=True)
            marker.content = f'<i id="frame{number}"></i>'
            tab.locator(f"#frame{number}").wait_for(state="attached")
            tab.evaluate("() => new Promise(requestAnimationFrame)")
            frames.append(Image.open(io.BytesIO(tab.screenshot())).convert("RGB"))
    server.stop()
    return frames


def save(frames: list[Image.Image]) -> None:
    """One palette for all frames, so that what stays the same is stored once."""
    samples = frames[:: len(frames) // 8]
    sheet = Image.new("RGB", (SIZE[0], SIZE[1] * len(samples)))
    for row, frame in enumerate(samples):
        sheet.paste(frame, (0, row * SIZE[1]))
    palette = sheet.quantize(63, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(OUTPUT, save_all=True, append_images=rest, duration=1000 * FRAME_TIME, loop=0)
    size = OUTPUT.stat().st_size
    print(f"{OUTPUT}: {len(frames) * FRAME_TIME:.1f} s, {size / 1e6:.2f} MB")
    if size > MAX_BYTES:
        sys.exit("That is over 2 MB: shorten SCRIPT or raise FRAME_TIME.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        record(bag := Path(folder, "bag"))
        save(film(bag))
