"""How much work each stage of training does."""

import math
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

from doi_core.errors import InputError
from doi_core.plant import Plant

_MOST_UPDATES, _MOST_CASES, _MOST_STARTS, _MOST_ROUNDS = 10_000_000, 100_000, 256, 100
_MOST_HISTORY = 100
_NOT_WORK = "smoothness", "disturbance", "history", "differences", "inherit"  # --quick keeps these
_WHOLE_NUMBERS = {  # the least and the most
    "fit_updates": (0, _MOST_UPDATES),
    "oracle_refinements": (0, _MOST_UPDATES),
    "epochs": (0, _MOST_UPDATES),
    "refinements": (0, _MOST_UPDATES),
    "validation_episodes": (1, _MOST_CASES),
    "extra_rounds": (0, _MOST_ROUNDS),
}


@dataclass(frozen=True)
class Settings:
    """The amounts of work. An update is one gradient step, on 64 episodes or 1,024 labels."""

    rounds: tuple[tuple[int, int], ...] = ((256, 4), (512, 4), (512, 4))  # cases, and guesses
    smoothness: float | None = None  # the bound of thesis (5.7) [1/s²]
    fit_updates: int = 1500  # of the oracle, in each round
    oracle_refinements: int = 400  # updates, in each round
    epochs: int = 150  # of imitation
    refinements: int = 2000  # updates, at most
    validation_episodes: int = 1024
    refine_rate: float = 5e-4  # the learning rate at which refinement begins
    extra_rounds: int = 4  # at most, while the oracle is far from the optimum and still gains
    disturbance: float = 0.003  # of each state's scale, at each step of imitation
    history: int | None = None  # commands that the student remembers; by default, for its delay
    differences: bool = False  # the student takes rates from the changes of positions
    inherit: bool = False  # the student begins as a copy of the oracle, and learns gently

    def __post_init__(self) -> None:
        for name, (least, most) in _WHOLE_NUMBERS.items():
            if not _is_whole(getattr(self, name), least, most):
                raise self._error(name, f"a whole number from {least} to {most:,}")
        if not _is_positive(self.refine_rate):
            raise self._error("refine_rate", "a number above 0, such as 5e-4")
        if not (self.smoothness is None or _is_positive(self.smoothness)):
            raise self._error("smoothness", "None or a number above 0")
        if not _is_positive(self.disturbance):
            raise self._error("disturbance", "a number above 0, such as 0.003")
        if not (self.history is None or _is_whole(self.history, 0, _MOST_HISTORY)):
            raise self._error("history", f"None or a whole number from 0 to {_MOST_HISTORY}")
        for name in ("differences", "inherit"):
            if not isinstance(getattr(self, name), bool):
                raise self._error(name, "True or False")
        rounds = self.rounds if isinstance(self.rounds, tuple | list) else ()
        if not (1 <= len(rounds) <= _MOST_ROUNDS and all(map(_is_round, rounds))):
            raise self._error(
                "rounds",
                f"1 to {_MOST_ROUNDS} pairs of cases (1 to {_MOST_CASES:,}) and guesses (1 to"
                f" {_MOST_STARTS}), such as [(256, 4), (512, 6)]",
            )
        object.__setattr__(self, "rounds", tuple(map(tuple, rounds)))

    def _error(self, name: str, valid: str) -> InputError:
        return InputError(f"Settings.{name} is {getattr(self, name)!r}. Use {valid}.")

    @classmethod
    def of(cls, plant: Plant, quick: bool = False) -> "Settings":
        """The plant's presets for `train`, or the defaults. Noise and delay take longer."""
        presets, names = plant.presets.get("train", {}), [field.name for field in fields(cls)]
        for name in presets.keys() - names:
            raise InputError(f"presets['train'] names {name!r}. Use: {', '.join(names)}.")
        defaults = cls(refinements=6000, refine_rate=7e-4) if plant.imperfections else cls()
        settings = replace(defaults, **presets)  # which checks them, for a quick run too
        if not quick:
            return settings
        return replace(cls.quick(), **{name: getattr(settings, name) for name in _NOT_WORK})

    @classmethod
    def quick(cls) -> "Settings":
        """Every stage, in seconds. The policy is rough."""
        return cls(
            rounds=((32, 2),),
            fit_updates=150,
            oracle_refinements=60,
            epochs=6,
            refinements=150,
            validation_episodes=64,
            refine_rate=1e-3,
            extra_rounds=0,
        )


def _is_whole(value: Any, least: int, most: int) -> bool:
    return isinstance(value, Integral) and least <= int(value) <= most


def _is_positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < math.inf


def _is_round(pair: Any) -> bool:
    if not (isinstance(pair, tuple | list) and len(pair) == 2):
        return False
    return _is_whole(pair[0], 1, _MOST_CASES) and _is_whole(pair[1], 1, _MOST_STARTS)
