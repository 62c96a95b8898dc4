"""Fit the motors, friction, centre of mass, delay and tilt offset to a recorded log."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from doi_core.errors import InputError

_ADVICE = """\
Check the robot file's masses and lengths. Check that the log is this robot's, that it moved freely
on a level floor (policy:=lqr excitation:=1), and that positive commands drive it forwards."""


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("doi identify", description=__doc__)
    add = parser.add_argument
    add("robot", metavar="ROBOT.yaml", help="the robot file as far as you know it, or mip")
    add("log", type=_path, metavar="LOG", help="a bag or a .csv file, best of policy:=lqr")
    add("--out", type=_path, metavar="FILE.yaml", help="the result [./ROBOT-identified.yaml]")
    add("--overwrite", action="store_true", help="replace the result and its plot if they exist")
    add("--namespace", help="which robot, in a bag of several")
    args = parser.parse_args(argv)

    target = args.out or Path(f"{Path(args.robot).stem}-identified.yaml")
    if target.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"--out is {target}. Give the name of a .yaml file.")
    for path in (target, target.with_suffix(".png")):
        if path.exists() and not args.overwrite:
            raise InputError(f"{path} exists. Give another name with --out, or add --overwrite.")
    return _identify(args.robot, args.log, args.namespace, target)


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _identify(robot: str, log_path: Path, namespace: str | None, target: Path) -> int:
    from doi_core.files import replacing
    from doi_train.identify import report
    from doi_train.identify.fit import ROUNDS, fit
    from doi_train.identify.logs import read_log
    from doi_train.identify.predictor import Predictor
    from doi_train.identify.robot_file import identified, nominal_values
    from doi_train.identify.validation import forecast, objections, split
    from doi_train.progress import progress_bar
    from mip_robot.description.file import EXAMPLE, SHIPPED, load_robot
    from mip_robot.plant import robot_plant

    if (command := load_robot(robot).motors.command).unit:
        raise InputError(
            f"The motors of {robot} take a {command.name}, and only those of the kind dc can be"
            " fitted. Train on the file as it is, with ranges that cover what you are unsure of."
        )
    plant = robot_plant(robot)
    log, warnings = read_log(log_path, namespace)
    for warning in warnings:
        print(f"Warning: {warning}")
    fitted, held_out = split(log)
    with progress_bar("fit", ROUNDS) as progress:
        predictor = Predictor(plant)
        found = fit(plant, predictor, fitted, progress)

    # What is judged is the file as it will be read: the fit holds values that it does not get.
    before = forecast(predictor, held_out, plant.nominal_parameters()[0], found.noises)
    after, doubts = None, report.doubts(found)
    if not doubts:
        text = identified(EXAMPLE if robot in SHIPPED else _path(robot), found.estimates)
        after = forecast(predictor, held_out, nominal_values(text), found.noises)
        doubts = objections(before, after)
        if not doubts:
            with replacing(target) as file:
                file.write(text)
            report.estimates(plant, found).show()
        report.forecasts(held_out, before, after).show()
    plot = target.with_suffix(".png")
    try:
        report.plot_forecasts(plot, held_out, before, after)
        print(f"Drew {plot}.")
    except Exception as error:  # the result stands, whatever keeps matplotlib from drawing it
        print(f"Warning: {plot} could not be drawn: {error}")
    if doubts:
        print("The model does not explain this log, so no robot file is written.")
        print(*doubts, _ADVICE, sep="\n")
        return 1
    print(f"Wrote {target}. Next: doi train {target}")
    return 0
