"""A run's map and time plots, each as wide as a phone."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from doi_control.evaluation.scores import Evaluation, Row
from doi_core.report import Picture, panel
from mip_robot.state import columns, wrap

MAX_POINTS = 1500  # of a line over time
MAX_PATH_POINTS = 15_000
MAX_MARKS = 200  # of one kind
MAX_NUMBERS = 40  # on the map
MAX_TICKS = 12  # goals' numbers above a time plot

_SAME_PLACE = 0.06  # of the map's size, within which goals share a label
_CLOSE_UP = 0.5  # of the map's size, below which the path gets a second map
_CLOSE_MARGIN = 0.1  # [m] around the path, in which that map shows goals
_ARRIVED, _MISSED = "#1a7f37", "#57606a"
_EVENT_MARKS: dict[str, dict[str, Any]] = {
    "pushed": {"label": "push", "marker": "*", "color": "#bf8700", "markersize": 11, "zorder": 3},
    "fell": {"label": "fall", "marker": "X", "color": "#cf222e", "markersize": 9},
    "disarmed": {"label": "motors off", "marker": "s", "color": "#8250df", "markersize": 6},
    "blocked": {"label": "blocked", "marker": "D", "color": "#24292f", "zorder": 4},
    "hold": {"label": "hold", "marker": "P", "color": "#57606a", "markersize": 7},
}
_EVENT_TERMS = {
    "pushed": ("push (star)", "a shove or a bump: a jump in speed that the motors cannot make"),
    "fell": ("fall (cross)", "the motors went off here, and the robot ended on the floor"),
    "disarmed": ("motors off (square)", "the motors went off here, and the robot stayed up"),
    "blocked": ("blocked (diamond)", "it gave its goal up, since something was in the way"),
    "hold": ("hold (plus)", "it braked, and from here on its goal is the place where it stopped"),
}


def maps(evaluations: Sequence[Evaluation]) -> Picture:
    """Each run from above, closer too if far goals make its path small, and all paths together."""
    figures = []
    for evaluation in evaluations:
        figures.append(_map(evaluation, close_up=False))
        x, y = _path(evaluation)
        path_size = max(np.nanmax(x) - np.nanmin(x), np.nanmax(y) - np.nanmin(y))
        if path_size < _CLOSE_UP * _size(figures[-1].axes[0]):
            figures.append(_map(evaluation, close_up=True))
    if len(evaluations) > 1:
        figure, axes = _floor("all paths")
        lines = [axes.plot(*_path(evaluation), linewidth=1)[0] for evaluation in evaluations]
        _legend(figure, lines, [evaluation.name for evaluation in evaluations])
        figures.append(figure)
    terms = {
        "path (line)": "where the robot measured itself to be, from the triangle on",
        "goal (circle)": "filled if its outcome is arrived. Its number is that of the table, and"
        " its arrow is the heading that was asked for",
        **_event_terms(evaluations),
    }
    return Picture("Seen from above", figures, terms=terms)


def timeline(evaluation: Evaluation, folded: bool) -> Picture:
    """Pose against goal, tilt, speed, commands and λ."""
    run, rows = evaluation.run, evaluation.scored
    state, armed = columns(run.states[rows]), run.armed[rows]
    goal_x, goal_y, goal_yaw = np.where(armed, run.goals[rows].T, np.nan)
    left, right = 100 * run.commands[rows].T / run.command_limit
    middle = wrap(np.nan_to_num(goal_yaw))
    heading = middle + wrap(state.yaw - middle)  # beside the goal's, not a turn away
    panels = {
        "distance to the goal [m]": {"": np.hypot(state.x - goal_x, state.y - goal_y)},
        "x [m]": {"robot": state.x, "goal": goal_x},
        "y [m]": {"robot": state.y, "goal": goal_y},
        "heading [°]": {"robot": np.degrees(heading), "goal": np.degrees(wrap(goal_yaw))},
        "tilt [°]": {"": np.where(armed, np.degrees(state.tilt), np.nan)},  # not the floor's
        "speed [m/s]": {"": state.speed},
        "command [% of limit]": {"left": left, "right": right},
    }
    if len(evaluation.lambdas) > 1:
        panels["λ"] = {"": run.lambdas[rows]}
    figures = [_time_plot(evaluation, label, lines) for label, lines in panels.items()]
    terms = {
        "numbers along the top": "where each goal begins",
        "grey": "the motors were off",
        **_event_terms([evaluation]),
    }
    return Picture(f"{evaluation.name} over time", figures, terms=terms, folded=folded)


def _event_terms(evaluations: Sequence[Evaluation]) -> dict[str, str]:
    """What the marks mean that are there."""
    kinds = {event["kind"] for evaluation in evaluations for event in evaluation.events}
    return dict(term for kind, term in _EVENT_TERMS.items() if kind in kinds)


def _floor(title: str) -> tuple[Figure, Axes]:
    figure, axes = panel(height=4.2, xlabel="x [m]", ylabel="y [m]")
    axes.set_title(title, fontsize="medium", parse_math=False)
    axes.margins(0.15)
    axes.set_aspect("equal", adjustable="datalim")
    return figure, axes


def _path(evaluation: Evaluation) -> tuple[np.ndarray, np.ndarray]:
    """x and y, with a break at each reset."""
    rows = np.arange(evaluation.scored.start, evaluation.scored.stop)
    rows = rows[:: 1 + len(rows) // MAX_PATH_POINTS]
    state = columns(evaluation.run.states[rows])
    resets = 1 + np.flatnonzero(np.diff(evaluation.run.episodes[rows]))
    return np.insert(state.x, resets, np.nan), np.insert(state.y, resets, np.nan)


def _size(axes: Axes) -> float:
    return max(axes.dataLim.width, axes.dataLim.height)


def _map(evaluation: Evaluation, close_up: bool) -> Figure:
    figure, axes = _floor(f"{evaluation.name}, close up" if close_up else evaluation.name)
    x, y = _path(evaluation)
    axes.plot(x, y, linewidth=1, label="path")
    axes.plot(x[0], y[0], "^", color="C0", label="start")
    around_path = axes.dataLim.padded(_CLOSE_MARGIN)
    goals = [goal for goal in evaluation.goals if goal["number"]][:MAX_MARKS]
    if close_up:
        goals = [goal for goal in goals if around_path.contains(goal["x"], goal["y"])]
    for arrived, label, colour in ((False, "other goal", _MISSED), (True, "arrived", _ARRIVED)):
        if some := [goal for goal in goals if (goal["outcome"] == "arrived") == arrived]:
            x, y, yaw = (_values(some, name) for name in ("x", "y", "yaw"))
            axes.quiver(x, y, np.cos(yaw), np.sin(yaw), color=colour, scale=12, width=0.006)
            fill = colour if arrived else "white"
            axes.plot(x, y, "o", color=colour, markerfacecolor=fill, markersize=9, label=label)
    for kind, style in _EVENT_MARKS.items():
        if events := _events(evaluation, kind):
            axes.plot(_values(events, "x"), _values(events, "y"), linestyle="", **style)
    _number_goals(axes, goals[:MAX_NUMBERS])
    _legend(figure, *axes.get_legend_handles_labels())
    return figure


def _number_goals(axes: Axes, goals: Sequence[Row]) -> None:
    """Write each number beside its goal. Goals at one place share a label."""
    reach = _SAME_PLACE * _size(axes)
    groups: list[list[Row]] = []
    for goal in goals:
        near = (
            g for g in groups if math.hypot(g[0]["x"] - goal["x"], g[0]["y"] - goal["y"]) <= reach
        )
        if group := next(near, None):
            group.append(goal)
        else:
            groups.append([goal])
    for first, *others in groups:
        numbers = [str(goal["number"]) for goal in (first, *others)]
        text = ", ".join(numbers) if len(numbers) <= 3 else f"{numbers[0]}, {numbers[1]}, …"
        axes.annotate(
            text,
            (first["x"], first["y"]),
            xytext=(-4, 5),  # [points]
            textcoords="offset points",
            horizontalalignment="right",
            verticalalignment="bottom",
            fontweight="bold",
            bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.7, "pad": 0.5},
        )


def _time_plot(evaluation: Evaluation, label: str, lines: dict[str, np.ndarray]) -> Figure:
    times = evaluation.run.times[evaluation.scored]
    figure, axes = panel(height=2.2, xlabel="time [s]", xmargin=0)
    axes.set_title(label, loc="left", fontsize="medium")
    for name, values in lines.items():
        axes.plot(
            *_thin(times, values), "k--" if name == "goal" else "-", label=name, linewidth=0.9
        )
    if len(lines) > 1:
        figure.legend(loc="upper right", ncols=2, fontsize="small", frameon=False, borderpad=0)

    full_height = axes.get_xaxis_transform()
    thinned, off = _thin(times, ~evaluation.run.armed[evaluation.scored])
    axes.fill_between(thinned, 0, 1, off, color="0.88", transform=full_height)
    for kind, mark in _EVENT_MARKS.items():
        height = 0.78 if kind == "pushed" else 0.92  # or a fall would hide the push that caused it
        when = _values(_events(evaluation, kind), "time")
        axes.plot(when, np.full(len(when), height), linestyle="", transform=full_height, **mark)

    shown: list[Row] = []
    for goal in evaluation.goals:
        room = not shown or goal["start"] - shown[-1]["start"] > np.ptp(times) / (2 * MAX_TICKS)
        if goal["number"] and room:
            shown.append(goal)
    top = axes.secondary_xaxis("top")
    top.set_ticks(_values(shown, "start"), [goal["number"] for goal in shown], fontsize="small")
    return figure


def _legend(figure: Figure, handles: Sequence[Any], labels: Sequence[str]) -> None:
    legend = figure.legend(
        handles, labels, loc="outside lower center", ncols=3, fontsize="small", frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)


def _events(evaluation: Evaluation, kind: str) -> list[Row]:
    return [event for event in evaluation.events if event["kind"] == kind][:MAX_MARKS]


def _values(rows: Sequence[Row], name: str) -> np.ndarray:
    return np.array([row[name] for row in rows], float)


def _thin(times: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Keep the lowest and highest value of each interval, so that no spike is lost."""
    if len(times) <= MAX_POINTS:
        return times, values
    starts = np.linspace(0, len(times), MAX_POINTS // 2, endpoint=False).astype(int)
    low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    ends = np.r_[starts[1:], len(times)] - 1
    pairs = np.where(values[starts] > values[ends], [high, low], [low, high])
    return np.column_stack([times[starts], times[ends]]).ravel(), pairs.T.ravel()
