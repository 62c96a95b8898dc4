"""Training from nothing to a policy file: solve and fit in turn, imitate, refine."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import astuple, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from doi_core.cases import Cases
from doi_core.errors import InputError
from doi_core.metrics import arrivals
from doi_core.plant import Plant
from doi_core.policy import Policy
from doi_train.evaluation.optimum import optimal_costs
from doi_train.evaluation.runs import run_cases, summarise
from doi_train.network.export import export
from doi_train.network.model import Architecture, Network, rates_of_positions
from doi_train.network.unroll import batch_growth
from doi_train.progress import Progress
from doi_train.solver import Problem, solve
from doi_train.training.imitation import GENTLE_RATE, RATE, imitate
from doi_train.training.oracle import Labels, fit
from doi_train.training.refine import refine, validate
from doi_train.training.run_folder import Record, RunFolder, open_run
from doi_train.training.settings import Settings

_GUIDED_ITERATIONS = 100  # a start that needs more is rarely the best
_ITERATIONS = 300  # without a guide, or under constraints
_AT_GOAL = 1 / 16  # as many more cases of a round start at the goal
_TUNE_RATE = 5e-4
_EXTRA_ROUND = 512, 2  # cases, and starts for each
_CHECKED_CASES, _NEAR_OPTIMAL = 64, 1.15
_CLONING_FITS = 4  # cloning's one fit is as long as this many of the oracle's
_REFINE_PART = 1000  # updates between two validations
_PATIENCE, _LEAST_GAIN = 3, 0.002  # parts in a row that may each gain less than this share


@dataclass(frozen=True)
class Candidate:
    """A stage's network, its row of the table, and the labels that it goes back to."""

    network: Network
    record: Record
    labels: Labels | None = None

    @property
    def score(self) -> float:
        return self.record.score or 0.0

    def unless_worse_than(self, incumbent: "Candidate | None") -> "Candidate":
        if incumbent is None or self.score <= incumbent.score:
            return self
        self.record.note = f"not kept: worse than {incumbent.record.stage}"
        return incumbent

    def gains_on(self, other: "Candidate") -> bool:
        return self.score + _LEAST_GAIN * abs(self.score) < other.score


@dataclass(frozen=True)
class Trainer:
    """The stages of one run, each stored in `folder`."""

    plant: Plant
    folder: RunFolder
    settings: Settings
    executor: Executor | None = None

    def doi(self) -> Network:
        """The whole method."""
        oracle = self.oracle()
        self.folder.save(export(oracle.network), "oracle")
        return self.refined(self.student(oracle)).network

    def unrefined(self) -> Network:
        """The method as the thesis has it."""
        return self.student(self.oracle()).network

    def cloning(self) -> Network:
        """A static network, fitted to optimal trajectories of the nominal plant and its delay."""
        fixed = tuple(replace(p, low=p.nominal, high=p.nominal) for p in self.plant.parameters)
        nominal = replace(self, plant=replace(self.plant, parameters=fixed))
        brief = replace(self.settings, rounds=self.settings.rounds[:2], extra_rounds=0)
        guide = export(replace(nominal, settings=brief).oracle().network)
        lead = round(self.plant.latencies(self.plant.nominal_parameters())[0] / self.plant.dt)
        labels = nominal.labels("solve", guide, *self.settings.rounds[-1], lead=lead)
        network = self.random(Architecture.static(self.plant))
        updates = _CLONING_FITS * self.settings.fit_updates
        return self.network_stage("clone", updates, partial(fit, network, labels), network).network

    def oracle(self) -> Candidate:
        """Each round's solves start from the best oracle so far, so its labels agree with it.

        While it is far from the optimum and still gains, rounds with few starts follow. Those add
        few new manoeuvres, so the labels settle on one that a network can fit.
        """
        fitted, best = self.random(Architecture.oracle(self.plant)), None
        for index, amounts in enumerate(self.settings.rounds, 1):
            fitted, best = self._round(index, amounts, fitted, best)
        assert best is not None
        for done in range(index, index + self.settings.extra_rounds):
            if self.is_near_optimal(done, export(best.network)):
                break
            before = best
            fitted, best = self._round(done + 1, _EXTRA_ROUND, fitted, best)
            if not best.gains_on(before):
                break
        return best

    def _round(
        self, index: int, amounts: tuple[int, int], fitted: Network, best: Candidate | None
    ) -> tuple[Network, Candidate]:
        """Solve, fit and tune. Returns the network after the fit, and the best one so far."""
        guide, critic = (export(best.network), best.network.critic) if best else (None, [])
        labels = self.labels(f"solve-{index}", guide, *amounts)
        work = partial(fit, replace(fitted, critic=critic), labels)
        candidate = self.network_stage(f"fit-{index}", self.settings.fit_updates, work, fitted)
        fitted, best = candidate.network, replace(candidate, labels=labels).unless_worse_than(best)
        if updates := self.settings.oracle_refinements:
            work = partial(refine, fitted, rates=(_TUNE_RATE, 0), labels=labels)
            candidate = self.network_stage(f"tune-{index}", updates, work, fitted)
            best = replace(candidate, labels=labels).unless_worse_than(best)
        return fitted, best

    def is_near_optimal(self, index: int, oracle: Policy) -> bool:
        def work(rng: np.random.Generator, progress: Progress, record: Record) -> list[np.ndarray]:
            plant, cases = self.plant.ideal, Cases.validation(self.plant, rng, _CHECKED_CASES)
            best = optimal_costs(plant, cases, oracle, self.executor)
            found = summarise(plant, run_cases(plant, oracle, cases), best)
            ratio = found.get("cost_ratio_above_floor", found.get("cost_ratio", 1.0))
            known = "cost_ratio" in found
            record.note = (
                f"the oracle costs {ratio:.2f} × the optimum" if known else "no optimum found"
            )
            return [np.array(ratio)]

        return bool(self.folder.stage(f"check-{index}", _CHECKED_CASES, 1, work)[0] < _NEAR_OPTIMAL)

    def student(self, oracle: Candidate) -> Candidate:
        """It imitates the oracle, and inherits its critic and its labels."""
        design, disturbance = Architecture.student(self.plant), self.settings.disturbance
        if self.settings.history is not None:
            design = replace(design, history=self.settings.history)
        if self.settings.differences:
            design = replace(design, differences=rates_of_positions(self.plant))
        network, rate = self.random(design), RATE
        if self.settings.inherit:
            rng = np.random.default_rng(self.folder.seed)
            network, rate = oracle.network.as_student(design, rng), GENTLE_RATE
        network = replace(network, critic=oracle.network.critic)

        def work(rng: np.random.Generator, epochs: int, progress: Progress) -> Network:
            teacher, labels = export(oracle.network), oracle.labels
            return imitate(network, teacher, rng, epochs, disturbance, rate, labels, progress)

        student = self.network_stage(
            "doi", self.settings.epochs, work, network, disturbance, rate, design.differences
        )
        return replace(student, labels=oracle.labels)

    def refined(self, start: Candidate) -> Candidate:
        """The best network of a refinement in parts, over which the learning rate falls to zero.

        After `_PATIENCE` parts without a gain, one last part cools the best network down.
        """
        total, done, idle = self.settings.refinements, 0, 0
        best = latest = start
        for index in range(1, math.ceil(total / _REFINE_PART) + 1):
            updates, stalled = min(_REFINE_PART, total - done), idle == _PATIENCE
            first, last = (
                self.settings.refine_rate * (1 - n / total) for n in (done, done + updates)
            )
            rates, network = (
                ((first, 0.0), best.network) if stalled else ((first, last), latest.network)
            )
            work = partial(refine, network, rates=rates, labels=start.labels)
            latest = self.network_stage(f"refine-{index}", updates, work, network, rates)
            done, idle = done + updates, 0 if latest.gains_on(best) else idle + 1
            best = latest.unless_worse_than(best)
            if stalled:
                break
        return best

    def labels(
        self, name: str, guide: Policy | None, count: int, starts: int, lead: int = 0
    ) -> Labels:
        """From `count` cases, each the best of `starts` solves, and a few that start at the goal.

        The feedback gains of those are the linear regulator's, which teaches how to stay there.
        """
        problem = Problem(self.plant, self.settings.smoothness)
        constrained = problem.smoothness or self.plant.stage_constraints.numel_out()

        def work(rng: np.random.Generator, progress: Progress, record: Record) -> list[np.ndarray]:
            cases = Cases.training(self.plant, rng, count)
            solutions = solve(
                problem,
                cases,
                guide,
                starts=starts,
                retries=0,
                max_iterations=_GUIDED_ITERATIONS if guide and not constrained else _ITERATIONS,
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
            record.unsolved = 1 - float(solutions.converged.mean())
            visited = solutions.states[solutions.converged]
            there = arrivals(self.plant, visited.reshape(-1, visited.shape[-1]))
            record.arriving = float(there.reshape(len(visited), -1).any(axis=1).mean())
            few = cases[: math.ceil(_AT_GOAL * solutions.converged.sum())]
            resting = replace(few, starts=np.zeros_like(few.starts))
            held = solve(problem, resting, retries=0, executor=self.executor)
            parts = [Labels.of(cases, solutions, rng, lead), Labels.of(resting, held, rng, lead)]
            return list(astuple(Labels.join(parts)))

        return Labels(*self.folder.stage(name, (count, starts, problem.smoothness), count, work))

    def random(self, design: Architecture) -> Network:
        return Network.random(design, np.random.default_rng([self.folder.seed, *design.sizes]))

    def network_stage(
        self,
        name: str,
        amount: int,
        train: Callable[..., Network],
        like: Network,
        *settings: object,
    ) -> Candidate:
        """Stores `train(rng, amount, progress=...)`, a network `like` this, with its validation.

        Where more cores make each batch larger, the amount shrinks by the square root of that.
        """
        episodes, size = self.settings.validation_episodes, len(like.weights)
        steps = math.ceil(amount / math.sqrt(batch_growth()))

        def work(rng: np.random.Generator, progress: Progress, record: Record) -> list[np.ndarray]:
            network = train(rng, steps, progress=progress)
            record.cost, record.score = validate(network, episodes)
            return [*network.weights, *network.critic]

        key = amount, episodes, like.architecture.sizes, settings
        arrays = self.folder.stage(name, key, steps, work)
        network = Network(like.architecture, arrays[:size], arrays[size:])
        return Candidate(network, self.folder.records[-1])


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
