"""A run's path and time plots."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from doi_control.evaluation.scores import Evaluation
from mip_robot.state import wrap

MAX_POINTS = 3000  # of a line
MAX_ARROWS = 200


def paths(evaluations: Sequence[Evaluation]) -> Figure:
    """Every run seen from above, with an arrow for each goal."""
    figure = Figure((7, 5.5), layout="constrained")
    axes = figure.subplots()
    lines = []
    for evaluation in evaluations:
        states = evaluation.run.states
        lines += axes.plot(*states[:: 1 + len(states) // (5 * MAX_POINTS), :2].T, linewidth=1)
        goals = [goal for goal in evaluation.goals if not goal["moving"]][:MAX_ARROWS]
        x, y, yaw = ([goal[name] for goal in goals] for name in ("x", "y", "yaw"))
        axes.quiver(x, y, np.cos(yaw), np.sin(yaw), angles="xy", scale=22, width=0.004, zorder=3)
    for text in axes.legend(lines, [e.name for e in evaluations]).get_texts():
        text.set_parse_math(False)
    axes.set(xlabel="x [m]", ylabel="y [m]")
    axes.axis("equal")
    axes.grid(alpha=0.3)
    return figure


def timeline(evaluation: Evaluation) -> Figure:
    """Pose against goal, tilt, speed, commands and λ. Disarmed time is shaded."""
    run = evaluation.run
    x, y, yaw, tilt, _, speed, _ = run.states.T
    goal_x, goal_y, goal_yaw = run.goals.T
    panels = {
        "x [m]": {"robot": x, "goal": goal_x},
        "y [m]": {"robot": y, "goal": goal_y},
        "yaw [°]": {
            "robot": np.degrees(goal_yaw + wrap(yaw - goal_yaw)),
            "goal": np.degrees(goal_yaw),
        },
        "tilt [°]": {"": np.degrees(tilt)},
        "speed [m/s]": {"": speed},
        "duty": {"left": run.commands[:, 0], "right": run.commands[:, 1]},
        "λ": {"": run.lambdas},
    }
    figure = Figure((10, 10))
    figure.subplots_adjust(left=0.08, right=0.99, top=0.99, bottom=0.05, hspace=0.12)
    column = figure.subplots(len(panels), sharex=True)
    times, disarmed = _thin(run.times, ~run.armed)
    for axes, (label, lines) in zip(column, panels.items(), strict=True):
        for name, values in lines.items():
            style = {"color": "k", "linestyle": "--"} if name == "goal" else {}
            axes.plot(*_thin(run.times, values), label=name, linewidth=0.9, **style)
        axes.fill_between(times, 0, 1, disarmed, color="0.88", transform=axes.get_xaxis_transform())
        if len(lines) > 1:
            axes.legend(loc="upper right", ncols=2, fontsize="small")
        axes.set_ylabel(label)
        axes.margins(x=0)
        axes.grid(alpha=0.3)
    column[-1].set(xlabel="time [s]", ylim=(-1.1, 1.1))
    return figure


def _thin(times: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Keep the lowest and highest value of each stretch, so that no spike is lost."""
    if len(times) <= MAX_POINTS:
        return times, values
    starts = np.linspace(0, len(times), MAX_POINTS // 2, endpoint=False).astype(int)
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    ends = np.r_[starts[1:], len(times)] - 1
    pairs = np.where(values[starts] > values[ends], [high, low], [low, high])
    return np.column_stack([times[starts], times[ends]]).ravel(), pairs.T.ravel()
