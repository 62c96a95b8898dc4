"""Arguments that several subcommands share."""

import argparse
import math
from collections.abc import Callable

from doi_train.training.methods import METHODS

USUAL_CASES = 200
SOLVED_CASES = 40  # they take as long as running and drawing 2,000
ENTRANTS = [*METHODS, "lqr", "mpc"]


def parser_for(command: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"doi {command}", description=description)
    parser.add_argument(
        "plant",
        nargs="?",
        default="mip",
        help="mip (default), mip-thesis, crane, double-pendulum, acrobot, pendubot,"
        " pilco-cart-pole, pilco-double-pendulum, a .yaml robot or a .py plant",
    )
    parser.add_argument("--seed", type=whole(0, 2**31), default=0, help="default 0")
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="solve and evaluate on this Dask cluster"
    )
    return parser


def add_smoothness(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--smoothness",
        type=positive(1e9),
        metavar="K",
        help="bound the second derivative of optimal commands by K [1/s²]",
    )


def whole(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"'{text}' is no whole number from {least} to {most}")
        return int(text)

    return parse


def positive(most: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        if not 0 < _number(text) <= most:
            raise argparse.ArgumentTypeError(f"'{text}' is no number above 0 and up to {most:g}")
        return float(text)

    return parse


def assignment(text: str) -> tuple[str, tuple[float, float]]:
    """NAME=VALUE or NAME=LOW:HIGH, as a name and a range."""
    name, _, value = text.partition("=")
    ends = [_number(end) for end in value.split(":", 1)]
    if not -math.inf < ends[0] <= ends[-1] < math.inf:
        raise argparse.ArgumentTypeError(f"'{text}' is neither NAME=VALUE nor NAME=LOW:HIGH")
    return name, (ends[0], ends[-1])


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
