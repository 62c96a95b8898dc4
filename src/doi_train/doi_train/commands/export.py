"""`doi export`."""

import argparse
from pathlib import Path

from doi_core.errors import InputError
from doi_train.training.methods import default_folder


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="doi export", description="Write a policy as C99 that needs only the C library."
    )
    add = parser.add_argument
    add("plant", nargs="?", help="what the policy must fit (default: mip, or none with --policy)")
    add("--policy", help="a name or a path (default: the shipped one, else runs/PLANT's)")
    add("--name", help="of the files and functions (default PLANT_policy)")
    add("--out", type=Path, help="folder for the .h and .c file (default runs/PLANT/export)")
    args = parser.parse_args(argv)
    if args.policy == "lqr":
        raise InputError("lqr has no policy file to export. Give a name or a .onnx file.")

    from doi_core.policy import Policy
    from doi_train.c_export.source import c_source

    if args.plant is None:
        policy = Policy.load("mip" if args.policy is None else args.policy)
        plant_name = policy.info.plant
    else:
        from doi_core.plants import load_plant
        from doi_train.policies import chosen_policy

        plant = load_plant(args.plant)
        plant_name, policy = plant.name, chosen_policy(plant, args.plant, args.policy)
        if misfits := plant.misfits(policy.info.parameters, plant.parameters):
            raise InputError(  # and no mere warning, since it will drive motors
                f"The policy was trained for '{policy.info.plant}' and does not fit '{plant.name}':"
                + "".join(f"\n  {line}" for line in misfits)
                + f"\nTrain one with `doi train {args.plant}`, or give --policy without a plant."
            )
    source = c_source(policy, args.name)
    paths = source.write(args.out or default_folder(Path(plant_name).name) / "export")
    print(f"Constants: {source.constant_bytes:,} bytes")
    print(f"Memory between steps: {source.memory_bytes:,} bytes")
    print(f"Multiplications by a weight: {source.products:,} every {policy.dt:g} s")
    print("Wrote", " and ".join(map(str, paths)))
    return 0
