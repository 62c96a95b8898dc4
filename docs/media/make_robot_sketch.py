"""Make robot-sketch.png, which shows where to measure the lengths of a robot file.

./run python docs/media/make_robot_sketch.py
"""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

# The thesis's robot [mm], with the axle at a height of 0.
BOTTOM, HEIGHT, WIDTH, DEPTH, COM_HEIGHT = -35, 210, 166, 71, 70
RADIUS, TRACK, TYRE = 70, 198.5, 25
BODY, WHEEL = {"fc": "#cfe2f3", "ec": "k"}, {"fc": "0.6", "ec": "k", "alpha": 0.6}


def measure(axes, name, start, end, offset, align="center"):
    arrow = {"arrowstyle": "<->", "color": "C3", "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", start, end, arrowprops=arrow)
    x, y = ((a + b) / 2 + shift for a, b, shift in zip(start, end, offset, strict=True))
    axes.text(x, y, name, ha=align, va="center", color="C3", family="monospace")


def main():
    figure, top = Figure((8, 3.4), layout="constrained"), BOTTOM + HEIGHT
    side, front = figure.subplots(1, 2)
    for axes, title, across in ((side, "From the side", DEPTH), (front, "From the front", WIDTH)):
        axes.set(title=title, aspect="equal", xlim=(-210, 210), ylim=(-115, 215))
        axes.axis("off")
        axes.add_patch(Rectangle((-across / 2, BOTTOM), across, HEIGHT, **BODY))
        axes.plot([-150, 150], [-RADIUS, -RADIUS], "k")
        name = "depth" if axes is side else "width"
        measure(axes, name, (-across / 2, top + 10), (across / 2, top + 10), (0, 15))
    side.add_patch(Circle((0, 0), RADIUS, **WHEEL))
    side.plot([0, 0], [0, COM_HEIGHT], "ko", markersize=5)
    side.text(0, COM_HEIGHT + 10, "centre\nof mass", ha="center", fontsize=8)
    for height in (0, COM_HEIGHT):
        side.plot([0, 85], [height, height], "k:", linewidth=0.8)
    measure(side, "com_height", (85, 0), (85, COM_HEIGHT), (6, 0), "left")
    measure(side, "radius", (85, -RADIUS), (85, 0), (6, 0), "left")
    measure(side, "height", (-85, BOTTOM), (-85, top), (-6, 0), "right")
    for middle in (-TRACK / 2, TRACK / 2):
        front.add_patch(Rectangle((middle - TYRE / 2, -RADIUS), TYRE, 2 * RADIUS, **WHEEL))
    measure(front, "track", (-TRACK / 2, -82), (TRACK / 2, -82), (0, -15))
    figure.savefig(Path(__file__).with_name("robot-sketch.png"), dpi=90, bbox_inches="tight")


if __name__ == "__main__":
    main()
