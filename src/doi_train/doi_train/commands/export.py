"""`doi export`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from doi_core.errors import InputError
from doi_train.training.methods import default_folder

if TYPE_CHECKING:
    from doi_core.policy import Policy


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="doi export", description="Write a policy as C99 that needs only the C library."
    )
    add = parser.add_argument
    add(
        "plant", nargs="?", help="what the policy must fit (default: mip, unless --policy is given)"
    )
    add("--policy", help="a name or a path (default: the shipped one, else runs/PLANT's)")
    add("--name", help="of the files and functions (default PLANT_policy)")
    add("--out", type=Path, help="folder for the .h and .c file (default runs/PLANT/export)")
    args = parser.parse_args(argv)
    if args.policy == "lqr":
        raise InputError("lqr has no policy file to export. Give a name or a .onnx file.")

    from doi_train.c_export import c_source

    plant_name, policy = _policy(args.plant, args.policy)
    source = c_source(policy, args.name)
    paths = source.write(args.out or default_folder(Path(plant_name).name) / "export")
    print(f"Constants: {source.constant_bytes:,} bytes")
    print(f"Memory between steps: {source.memory_bytes:,} bytes")
    print(f"Multiplications by a weight: {source.products:,} every {policy.dt:g} s")
    print("Wrote", " and ".join(map(str, paths)))
    return 0


def _policy(plant: str | None, source: str | None) -> tuple[str, "Policy"]:
    from doi_core.policy import Policy

    if plant is None:
        policy = Policy.load("mip" if source is None else source)
        return policy.info.plant, policy

    from doi_core.plants import load_plant
    from doi_train.policies import chosen_policy

    loaded = load_plant(plant)
    policy = chosen_policy(loaded, plant, source)
    if misfits := loaded.misfits(policy.info.parameters, loaded.parameters):  # it will drive motors
        lines = "\n  ".join(misfits)
        raise InputError(
            f"The policy was trained for '{policy.info.plant}' and does not fit '{loaded.name}':\n"
            f"  {lines}\nTrain one with `doi train {plant}`, or give --policy without a plant."
        )
    return loaded.name, policy
