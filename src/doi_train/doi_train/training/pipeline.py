"""Training from nothing to a policy file: solve and fit in turn, imitate, refine."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import astuple, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from doi_core.cases import Cases
from doi_core.errors import InputError
from doi_core.plant import Plant
from doi_core.policy import Policy
from doi_train.evaluation.optimum import cost_floor, optimal_costs
from doi_train.evaluation.runs import run_cases, summarise
from doi_train.network.export import export
from doi_train.network.model import Architecture, Network
from doi_train.progress import Progress
from doi_train.solver import Problem, solve
from doi_train.training.imitation import imitate
from doi_train.training.oracle import Labels, fit
from doi_train.training.refine import refine, validate
from doi_train.training.run_folder import Record, RunFolder, open_run
from doi_train.training.settings import Settings

_ITERATIONS = 100  # a start that needs more is rarely the best
_TUNE_RATE = 5e-4
_EXTRA_ROUND = 512, 2  # cases, and starts for each
_CHECKED_CASES, _NEAR_OPTIMAL = 64, 1.15
_ASTRAY = 1.35  # times the oracle's cost; delay and noise alone add about a fifth
_REFINE_PART = 2000  # updates between two saves


@dataclass(frozen=True)
class Candidate:
    network: Network
    record: Record

    @property
    def cost(self) -> float:
        return self.record.cost or 0.0

    @property
    def score(self) -> float:
        return self.record.score or 0.0

    def unless_worse_than(self, incumbent: "Candidate | None") -> "Candidate":
        if incumbent is None or self.score <= incumbent.score:
            return self
        self.record.note = f"not kept: worse than {incumbent.record.stage}"
        return incumbent


def _best(best: Candidate, later: Iterator[Candidate]) -> Candidate:
    for candidate in later:
        best = candidate.unless_worse_than(best)
    return best


@dataclass(frozen=True)
class Trainer:
    """The stages of one run, each stored in `folder`."""

    plant: Plant
    folder: RunFolder
    settings: Settings
    executor: Executor | None = None

    def doi(self) -> Network:
        """Refinement can settle on a far worse manoeuvre than the oracle's. That shows in its
        first part, and then a new student begins. The most promising one is refined to the end."""
        teacher, attempts = self.oracle(), []
        self.folder.save(oracle := export(teacher.network), "oracle")
        floor = cost_floor(self.plant)
        for attempt in range(1, self.settings.attempts + 1):
            suffix = f"-try{attempt}" * (attempt > 1)
            parts = self._refinement(start := self.student(oracle, suffix), suffix)
            first = next(parts, start).unless_worse_than(start)
            attempts.append((first, parts))
            if first.cost - floor <= _ASTRAY * (teacher.cost - floor):
                break
        return _best(*min(attempts, key=lambda attempt: attempt[0].score)).network

    def cloning(self) -> Network:
        """A static network, fitted to optimal trajectories of the nominal plant and its delay."""
        fixed = tuple(replace(p, low=p.nominal, high=p.nominal) for p in self.plant.parameters)
        nominal = replace(self, plant=replace(self.plant, parameters=fixed))
        brief = replace(self.settings, rounds=self.settings.rounds[:2], extra_rounds=0)
        guide = export(replace(nominal, settings=brief).oracle().network)
        lead = round(self.plant.latencies(self.plant.nominal_parameters())[0] / self.plant.dt)
        labels = nominal.labels("solve", guide, *self.settings.rounds[-1], lead=lead)
        network, updates = (
            self.random(Architecture.static(self.plant)),
            4 * self.settings.fit_updates,
        )
        return self.network_stage("clone", updates, partial(fit, network, labels), network).network

    def oracle(self) -> Candidate:
        """Each round's solves start from the best oracle so far, which keeps labels in one mode.

        While it stays far from the optimum, rounds with few starts follow. Those add few new
        manoeuvres, so the labels settle on one that a network can fit.
        """
        fitted, best = self.random(Architecture.oracle(self.plant)), None
        rounds = self.settings.rounds + (_EXTRA_ROUND,) * self.settings.extra_rounds
        for index, (cases, starts) in enumerate(rounds, 1):
            guide = export(best.network) if best else None
            if (
                guide
                and index > len(self.settings.rounds)
                and self.is_near_optimal(index - 1, guide)
            ):
                break
            labels = self.labels(f"solve-{index}", guide, cases, starts)
            work = partial(fit, fitted, labels)
            candidate = self.network_stage(f"fit-{index}", self.settings.fit_updates, work, fitted)
            fitted, best = candidate.network, candidate.unless_worse_than(best)
            if updates := self.settings.oracle_refinements:
                work = partial(refine, fitted, rates=(_TUNE_RATE, 0))
                candidate = self.network_stage(f"tune-{index}", updates, work, fitted)
                best = candidate.unless_worse_than(best)
        assert best is not None
        return best

    def is_near_optimal(self, index: int, oracle: Policy) -> bool:
        def work(rng: np.random.Generator, progress: Progress, record: Record) -> list[np.ndarray]:
            plant, cases = self.plant.ideal, Cases.validation(self.plant, rng, _CHECKED_CASES)
            best = optimal_costs(plant, cases, oracle, self.executor)
            found = summarise(plant, run_cases(plant, oracle, cases), best)
            ratio = found.get("cost_ratio_above_floor", found.get("cost_ratio", 1.0))
            record.note = f"the oracle costs {ratio:.2f} × the optimum"
            return [np.array(ratio)]

        return bool(self.folder.stage(f"check-{index}", _CHECKED_CASES, 1, work)[0] < _NEAR_OPTIMAL)

    def student(self, oracle: Policy, suffix: str = "") -> Candidate:
        network = self.random(Architecture.student(self.plant))
        return self.network_stage(
            f"doi{suffix}", self.settings.epochs, partial(imitate, network, oracle), network
        )

    def refined(self, start: Candidate) -> Candidate:
        return _best(start, self._refinement(start))

    def _refinement(self, start: Candidate, suffix: str = "") -> Iterator[Candidate]:
        """One falling learning rate, in parts that are each saved."""
        latest, total, rate = start, self.settings.refinements, self.settings.refine_rate
        for index, first in enumerate(range(0, total, _REFINE_PART), 1):
            updates = min(_REFINE_PART, total - first)
            rates = (
                rate * (1 - first / total),
                rate * (1 - (first + updates) / total),
            )
            work = partial(refine, latest.network, rates=rates)
            latest = self.network_stage(
                f"refine-{index}{suffix}", updates, work, latest.network, rates
            )
            yield latest

    def labels(
        self, name: str, guide: Policy | None, count: int, starts: int, lead: int = 0
    ) -> Labels:
        problem = Problem(self.plant, self.settings.smoothness)
        constrained = problem.smoothness or self.plant.stage_constraints.numel_out()

        def work(rng: np.random.Generator, progress: Progress, record: Record) -> list[np.ndarray]:
            cases = Cases.training(self.plant, rng, count)
            solutions = solve(
                *(problem, cases, guide),
                starts=starts,
                retries=0,
                max_iterations=_ITERATIONS * (1 if guide and not constrained else 3),
                seed=int(rng.integers(2**32)),
                executor=self.executor,
                progress=progress,
            )
            if not solutions.converged.any():
                raise InputError(
                    f"None of {count} trajectories of '{self.plant.name}' converged. Check that the"
                    " goal can be reached within its steps, command range and constraints."
                )
            record.note = f"{count - solutions.converged.sum()} of {count} cases failed"
            return list(astuple(Labels.of(cases, solutions, rng, lead)))

        return Labels(*self.folder.stage(name, (count, starts, problem.smoothness), count, work))

    def random(self, shape: Architecture) -> Network:
        return Network.random(shape, np.random.default_rng([self.folder.seed, *shape.sizes]))

    def network_stage(
        self,
        name: str,
        amount: int,
        train: Callable[..., Network],
        like: Network,
        *settings: object,
    ) -> Candidate:
        """Stores `train(rng, amount, progress=...)`, a network `like` this, with its validation."""
        episodes = self.settings.validation_episodes

        def work(rng: np.random.Generator, progress: Progress, record: Record) -> list[np.ndarray]:
            network = train(rng, amount, progress=progress)
            record.cost, record.score = validate(network, episodes)
            return network.weights

        key = amount, episodes, like.architecture.sizes, settings
        weights = self.folder.stage(name, key, amount, work)
        return Candidate(replace(like, weights=weights), self.folder.records[-1])


def train(
    plant: Plant,
    folder: Path,
    settings: Settings | None = None,
    *,
    method: Callable[[Trainer], Network] = Trainer.doi,
    seed: int = 0,
    executor: Executor | None = None,
    command_line: str = "",
) -> tuple[Policy, list[Record]]:
    """Train, or go on with what `folder` holds. Writes `policy.onnx` there."""
    plant = plant.hardened
    with open_run(folder, plant.fingerprint, seed) as run:
        network = method(Trainer(plant, run, settings or Settings.of(plant), executor))
        policy = export(network, command_line, seed)
        run.save(policy)
        return policy, run.records
