"""PILCO's loop: try the policy on the plant, learn a model from all trials, improve the policy."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from doi_core.errors import InputError
from doi_core.metrics import of_states
from doi_core.plant import Plant
from doi_core.policy import Policy
from doi_core.simulation.simulator import Simulator
from doi_train.pilco.export import export
from doi_train.pilco.outline import Outline, PilcoSettings, Trial
from doi_train.pilco.radial import RadialPolicy
from doi_train.pilco.search import VARIANTS
from doi_train.progress import Progress
from doi_train.training.run_folder import Record, RunFolder, open_run

_LEAST_STEPS = 5  # of a trial, even if the plant fails at once
_MOST_TRIALS = 24  # unless the user asks for more


@dataclass(frozen=True)
class Round:
    """A trial, and the policy learned from it and all before it.

    `experience` and `processor_time` are totals so far, in seconds.
    """

    trial: Trial
    policy: RadialPolicy
    experience: float
    processor_time: float


def train(
    plant: Plant,
    folder: str | Path,
    seed: int = 0,
    trials: int | None = None,
    variant: str = "fast",
    command_line: str = "",
    settings: PilcoSettings | None = None,
) -> Policy:
    """Learn, or go on with what `folder` holds. Writes `policy.onnx` there."""
    with open_run(Path(folder), plant.fingerprint, seed) as run:
        *_, last = learn(plant, run, trials, variant, settings)
        policy = export(plant, last.policy, command_line, seed)
        run.save(policy)
        return policy


def learn(
    plant: Plant,
    run: RunFolder,
    trials: int | None = None,
    variant: str = "fast",
    settings: PilcoSettings | None = None,
) -> Iterator[Round]:
    """One round for each trial, of which the first has random commands.

    Without `trials`, it stops before the experience can exceed that of the settings.
    """
    if variant not in VARIANTS:
        raise InputError(f"There is no PILCO variant '{variant}'. Use {' or '.join(VARIANTS)}.")
    torch.set_num_threads(1)  # the matrices are too small to share out
    outline, rounds = Outline(plant, settings), list[Round]()

    def work(rng: np.random.Generator, progress: Progress, record: Record) -> list[np.ndarray]:
        previous = rounds[-1].policy if rounds else None
        trial = _try(plant, outline, previous, rng)
        known = [*(done.trial for done in rounds), trial]
        policy, predicted = VARIANTS[variant](outline, known, previous, rng, progress)
        experience = outline.dt * sum(len(each.actions) for each in known)
        record.note = (
            f"{experience:.1f} s of experience; a step cost"
            f" {outline.cost(torch.from_numpy(trial.states)).mean():.2f}, and the model expects"
            f" {predicted:.2f} of the new policy"
        )
        learned = [tensor.detach().numpy() for tensor in policy.tensors]
        return [trial.states, trial.actions, np.array(experience), *learned]

    settings = outline.settings
    latest = settings.experience - outline.dt * (outline.steps - 0.5)  # at which a trial may start
    for number in range(1, (trials or _MOST_TRIALS) + 1):
        arrays = run.stage(f"trial-{number}", (variant, settings), settings.updates, work)
        states, actions, experience, *learned = arrays
        policy = RadialPolicy.of(*learned)
        spent = sum(record.processor_seconds for record in run.records)
        rounds.append(Round(Trial(states, actions), policy, float(experience), spent))
        yield rounds[-1]
        if trials is None and rounds[-1].experience > latest:
            return


def _try(
    plant: Plant, outline: Outline, policy: RadialPolicy | None, rng: np.random.Generator
) -> Trial:
    """One run at nominal parameters, which ends early if the plant fails.

    This is the only place where PILCO meets the plant's dynamics.
    """
    seed, (middle, half) = int(rng.integers(2**32)), outline.command_scale
    simulator = Simulator(plant, outline.starts(rng, 1), plant.nominal_parameters(), seed)
    states, actions = [simulator.measured], []
    for step in range(1, outline.steps + 1):
        if policy is None:
            actions.append(rng.uniform(-1, 1, (1, len(half))))
        else:
            features = outline.features(torch.tensor(states[-1]))
            actions.append(policy(features).detach().double().numpy())
        simulator.step(middle + half * actions[-1])
        states.append(simulator.measured)
        if not np.isfinite(states[-1]).all():
            raise InputError(
                f"The states of '{plant.name}' did not stay finite in a trial. Give the plant more"
                " substeps, or a `failed` that ends the trial in time."
            )
        if step >= _LEAST_STEPS and of_states(plant, plant.failed, simulator.state)[0]:
            break
    return Trial(np.concatenate(states), np.concatenate(actions))
