"""Make a robot file from a URDF or xacro file, and say what is left to add."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from doi_core.errors import InputError
from doi_core.files import replacing


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("doi import", description=__doc__)
    add = parser.add_argument
    add("urdf", type=_path, metavar="ROBOT.urdf", help="a URDF or xacro file")
    add("arguments", nargs="*", type=_argument, metavar="NAME:=VALUE", help="for xacro")
    add("--out", type=_path, metavar="ROBOT.yaml", help="the robot file [./ROBOT.yaml]")
    add("--overwrite", action="store_true", help="replace the robot file if it exists")
    add("--wheels", nargs=2, metavar=("LEFT", "RIGHT"), help="their joints [found by geometry]")
    args = parser.parse_intermixed_args(argv)

    target = args.out or Path(Path(args.urdf.name.removesuffix(".xacro")).stem + ".yaml")
    if target.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"--out is {target}. Give the name of a .yaml file.")
    if target.exists() and not args.overwrite:
        raise InputError(f"{target} exists. Give another name with --out, or add --overwrite.")
    _import(args.urdf, dict(args.arguments), args.wheels or (), target)
    return 0


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _argument(text: str) -> tuple[str, str]:
    name, assigned, value = text.partition(":=")
    if not assigned:
        raise argparse.ArgumentTypeError(f"'{text}' is no NAME:=VALUE. The result goes after --out")
    return name, value


def _import(urdf: Path, arguments: dict[str, str], wheels: Sequence[str], target: Path) -> None:
    from mip_robot.description.urdf_import import import_urdf
    from mip_robot.plant import robot_plant

    draft = import_urdf(urdf, arguments, wheels)
    with replacing(target) as file:
        file.write(draft.text().encode())
    print(f"Wrote {target}. The wheels' joints are {' and '.join(draft.wheel_joints)}.")
    for remark in draft.remarks:
        print(remark)
    for heading, entries in ("You must add:", draft.to_add), ("Check:", draft.to_check):
        if entries:
            print(heading, *(f"{entry.key}: {entry.note}" for entry in entries), sep="\n  ")
    if not draft.to_add:
        try:
            robot_plant(target)
        except InputError as error:
            print(f"You must mend this: {error}")
    print(f"Then try it: mip up robot:={target} policy:=lqr")
