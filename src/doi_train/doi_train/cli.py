"""The `doi` command. Each subcommand is a module, imported only when it is used."""

import argparse
import importlib
import sys

from doi_core.errors import InputError, reader_gone

COMMANDS = {
    "train": "train a controller for a plant",
    "solve": "find optimal trajectories for given cases",
    "evaluate": "run a policy on many cases, and judge it",
    "compare": "train the rival methods, and run all on the same cases",
    "import": "make a robot file from a URDF or xacro file",
    "identify": "fit a robot file to a recorded log",
    "export": "write a policy as C code",
}


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="doi", description="Disturbed Oracle Imitation.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, description in COMMANDS.items():
        commands.add_parser(name, help=description, add_help=False)
    command = parser.parse_args(argv[:1]).command
    try:
        status = int(importlib.import_module(f"doi_train.commands.{command}").main(argv[1:]))
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        return reader_gone()
    except (InputError, OSError) as error:
        print(f"doi {command}: {error}", file=sys.stderr)
        return 2
    except ModuleNotFoundError as error:
        hint = "Use ./run without --robot, which leaves out the training packages."
        print(f"doi {command}: {error}. {hint}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        resume = " Run the same command to go on." if command in ("train", "compare") else ""
        print(f"\ndoi {command}: stopped.{resume}", file=sys.stderr)
        return 130
