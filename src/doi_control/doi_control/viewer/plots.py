"""The live plots in the side panel."""

import numpy as np
import viser
from viser import uplot

from doi_control.viewer.history import WINDOW, History, recent

_COLOURS = ("#1c7ed6", "#f76707")


class Plots:
    def __init__(self, gui: viser.GuiApi) -> None:
        self._tilt = _add(gui, "tilt [°]", ["tilt"])
        self._speed = _add(gui, "speed [m/s]", ["speed"])
        self._duty = _add(gui, "duties", ["left", "right"])

    def show(self, history: History) -> None:
        times, _, _, _, tilt, _, speed, _ = recent(history.states)
        self._tilt.data = (times, np.degrees(tilt))
        self._speed.data = (times, speed)
        if history.commands:
            self._duty.data = tuple(recent(history.commands))


def _add(gui: viser.GuiApi, title: str, names: list[str]) -> viser.GuiUplotHandle:
    lines = [uplot.Series(label=n, stroke=c) for n, c in zip(names, _COLOURS, strict=False)]
    return gui.add_uplot(
        data=(np.zeros(1),) * (1 + len(names)),
        series=(uplot.Series(label="time [s]"), *lines),
        scales={"x": uplot.Scale(time=False, auto=False, range=(-WINDOW, 0))},
        axes=(
            uplot.Axis(size=22, gap=0, ticks={"size": 4}),
            uplot.Axis(label=title, labelSize=16, size=44, space=20),
        ),
        legend=uplot.Legend(show=False),
        padding=(8, 10, 0, 0),
        height=105,
    )
