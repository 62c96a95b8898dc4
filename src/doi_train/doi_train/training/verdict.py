"""Whether training succeeded, and if it did not, the likely cause and what to try."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from doi_core.cases import Cases
from doi_core.goal import holding_command
from doi_core.metrics import arrivals
from doi_core.plant import Plant
from doi_core.policy import Policy
from doi_train.evaluation.runs import arrived, run_cases, summarise
from doi_train.training.run_folder import Record

CASES, QUICK_CASES = 1000, 64
LEAST_ARRIVED, MOST_FAILED, LEAST_HELD = 0.9, 0.005, 0.95  # shares of the runs
MOST_VIOLATING, _SERIOUS = 0.05, 0.1  # of the runs may pass a constraint by this much of its margin
_NUDGE, _NUDGED_CASES = 0.002, 100  # of each state's scale
_MOST_UNSOLVED = 0.5
_DRIFT = 0.1  # [scales] in an episode, beyond which the goal is no state of rest
_WIDTH = 96
_ROUGH = "a quick run is only a rough one.", "train in full."


@dataclass(frozen=True)
class Verdict:
    """How a policy did on fresh cases. The measures are shares of the runs."""

    cases: int
    seconds: float  # an episode's
    arrived: float  # at the episode's end
    failed: float
    violating: float | None  # passed a constraint, if the plant has any
    worst_violation: float  # as a share of the constraint's margin
    seriously_violating: float
    held: float  # of the runs that began at the goal
    needless: bool = False  # doing nothing arrives too, and costs no more
    cause: str = ""
    remedy: str = ""

    @property
    def shortfalls(self) -> list[str]:
        tests = {
            f"under {LEAST_ARRIVED:.0%} arrive": self.arrived < LEAST_ARRIVED,
            f"over {MOST_FAILED:.1%} fail": self.failed > MOST_FAILED,
            f"over {MOST_VIOLATING:.0%} pass a constraint by a tenth of its margin": (
                self.seriously_violating > MOST_VIOLATING
            ),
            "it is not stable at the goal": self.held < LEAST_HELD,
            "it does no better than doing nothing": self.needless,
        }
        return [words for words, applies in tests.items() if applies]

    def __str__(self) -> str:
        rows = {f"At the goal after {self.seconds:.3g} s": f"{self.arrived:.1%}"}
        rows["Failed"] = f"{self.failed:.1%}"
        if self.violating is None:
            rows["Passed a constraint"] = "it has none"
        else:
            worst = f", at worst by {self.worst_violation:.0%} of its margin"
            rows["Passed a constraint"] = f"{self.violating:.1%}{worst if self.violating else ''}"
        stable = "yes" if self.held >= LEAST_HELD else "no"
        rows["Stable at the goal"] = f"{stable}: {self.held:.0%} stay there after a nudge"
        lines = [f"On {self.cases:,} fresh cases:"]
        lines += [f"  {label:<28}{value}" for label, value in rows.items()]
        if not self.shortfalls:
            return "\n".join([*lines, "Verdict: the policy does its job."])
        closing = [f"Verdict: the policy falls short: {'; '.join(self.shortfalls)}."]
        closing += [f"Likely cause: {self.cause}", f"What to try: {self.remedy}"]
        return "\n".join(lines + [textwrap.fill(text, _WIDTH) for text in closing])


def judge_policy(
    plant: Plant,
    policy: Policy,
    records: Sequence[Record],
    oracle_file: Path | None,
    quick: bool = False,
) -> Verdict:
    """Runs cases that no stage has seen. The run's `records` and oracle help to find a cause."""
    rng = np.random.default_rng(list(b"verdict"))
    cases = Cases.validation(plant, rng, QUICK_CASES if quick else CASES)
    runs = run_cases(plant, policy, cases)
    summary = summarise(plant, runs, None)
    verdict = Verdict(
        cases=len(cases),
        seconds=plant.steps * plant.dt,
        arrived=summary["arrived"],
        failed=float(runs.failed.mean()),
        violating=summary.get("violating"),
        worst_violation=summary.get("worst_violation", 0.0),
        seriously_violating=float((runs.violations > _SERIOUS).mean()),
        held=_held(plant, policy, cases[:_NUDGED_CASES], rng),
        needless=_idling_does_as_well(plant, cases, summary["mean_cost"]),
    )
    if not verdict.shortfalls:
        return verdict
    oracle = Policy.load(oracle_file) if oracle_file else None
    if quick:
        cause, remedy = _plant_fault(plant, ()) or _ROUGH
    else:
        fault = _plant_fault(plant, records)
        cause, remedy = fault or _policy_fault(plant, policy, oracle, cases, verdict)
    return replace(verdict, cause=cause, remedy=remedy)


class _Idle:
    """The controller that does nothing."""

    reach = np.inf

    def __init__(self, plant: Plant) -> None:
        self.dt, self._command = plant.dt, plant.idle_command

    def initial_memory(self, count: int = 1) -> np.ndarray:
        return np.zeros((count, 0))

    def step(
        self, states: ArrayLike, memory: np.ndarray, lam: ArrayLike = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        return np.tile(self._command, (len(memory), 1)), memory


def _idling_does_as_well(plant: Plant, cases: Cases, mean_cost: float) -> bool:
    """Then the other measures say nothing for the policy."""
    runs = run_cases(plant, _Idle(plant), cases)
    return bool(arrived(plant, runs).mean() >= LEAST_ARRIVED and runs.costs.mean() <= mean_cost)


def _held(plant: Plant, policy: Policy, cases: Cases, rng: np.random.Generator) -> float:
    """The share of runs from beside the goal that are mostly there as a second episode ends.

    Simulating sees what eigenvalues would miss: rounding, friction, delay, noise and the memory.
    """
    nudged = replace(cases, starts=rng.normal(0, _NUDGE * plant.state_scales, cases.starts.shape))
    runs = run_cases(plant, policy, nudged, steps=2 * plant.steps, keep=len(cases))
    late = runs.states[:, -max(1, plant.steps // 4) :].reshape(-1, len(plant.states))
    with np.errstate(invalid="ignore"):
        time_there = arrivals(plant, late).reshape(len(cases), -1).mean(axis=1)
    return float(((time_there > 0.5) & ~runs.failed).mean())


def _plant_fault(plant: Plant, records: Sequence[Record]) -> tuple[str, str] | None:
    """A cause and a remedy, where even a controller that knows everything would fall short."""
    drift = holding_command(plant, plant.nominal_parameters()[0])[1]
    drifts = np.abs(drift) * plant.steps * plant.dt / plant.state_scales
    drifts *= [state.observed for state in plant.states]
    if drifts[worst := drifts.argmax()] > _DRIFT:
        return (
            f"no command in range holds the plant in the origin: {plant.states[worst].name}"
            f" changes by {drift[worst]:.3g} a second there.",
            "shift the states so that zero is a state of rest, or widen the commands' range.",
        )
    solved = [record for record in records if record.unsolved is not None]
    if solved and (unsolved := solved[-1].unsolved or 0) > _MOST_UNSOLVED:
        return (
            f"the solver found no trajectory for {unsolved:.0%} of the cases, so there was little"
            " to learn from.",
            "give the plant more steps or a wider command range, loosen its constraints, or drop"
            " end_at_goal. `doi solve` shows which starts fail.",
        )
    if solved and (arriving := solved[-1].arriving or 0) < LEAST_ARRIVED:
        return (
            f"only {arriving:.0%} of the optimal trajectories reach the goal. It is out of reach in"
            " the time, or getting there costs more than staying away.",
            "give the plant more steps or a wider command range, make commands cheaper in cost, or"
            " set end_at_goal.",
        )
    return None


def _policy_fault(
    plant: Plant, policy: Policy, oracle: Policy | None, cases: Cases, verdict: Verdict
) -> tuple[str, str]:
    """A cause and a remedy, from the first link of the chain that is weak."""
    longer = "train for longer, with more `refinements` in its presets, or try another --seed."
    if verdict.needless:
        return (
            "the starts count as arrived already, or drift there by themselves.",
            "set each state's scale to its typical size, give a stricter arrived(x), or widen the"
            " starts.",
        )
    if verdict.shortfalls == replace(verdict, arrived=1, failed=0, held=1).shortfalls:
        return (
            "the best trajectories run along a constraint, and the policy is less exact.",
            "tighten that constraint by the excess above, or add a caution(x) that rises near it.",
        )
    if verdict.held >= LEAST_HELD and verdict.failed <= MOST_FAILED:
        later = arrived(plant, run_cases(plant, policy, cases, steps=2 * plant.steps)).mean()
        if later >= LEAST_ARRIVED:
            return (
                f"it is slow: {later:.0%} are at the goal after {2 * verdict.seconds:.3g} s.",
                "give the plant more steps, or charge more for being away, in cost or parking.",
            )
    if oracle is None:
        return "this method did not find a good policy.", "the default, --method doi."
    taught = arrived(plant, run_cases(plant.ideal, oracle, cases)).mean()
    if taught < LEAST_ARRIVED:
        return (
            f"even the oracle, which is told everything, arrives in only {taught:.0%} of the runs."
            " The optimal trajectories leave it no room for error, or differ too much.",
            "check that each state's scale is its typical size, and that arrived(x) is not too"
            " strict. Declare the plant's mirrors, narrow its starts, or give it more steps or a"
            f" wider command range. Then {longer}",
        )
    handicaps = {
        "parameters that it is not told": any(p.high > p.low for p in plant.hardened.parameters),
        "states that it does not observe": not all(state.observed for state in plant.states),
        "the plant's imperfections": plant.imperfections is not None,
    }
    if not (present := [words for words, applies in handicaps.items() if applies]):
        return f"the oracle arrives in {taught:.0%} of the runs, and its student lags.", longer
    return (
        f"the oracle arrives in {taught:.0%} of the runs, but the policy must also cope with"
        f" {' and '.join(present)}.",
        "find which one hurts, with `doi evaluate --robustness`. Narrow that range, observe more"
        f" states, or shorten the delay or dt. If all of that is as it must be, {longer}",
    )
