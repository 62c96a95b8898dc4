"""Long training as a series of stored parts, which resume and give a learning curve."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from doi_train.network.model import Network
from doi_train.progress import Progress
from doi_train.training.pipeline import Candidate, Trainer
from doi_train.training.refine import validate
from doi_train.training.run_folder import Record
from doi_train.training.settings import Settings

Arrays = list[np.ndarray]
"""As a checkpoint: the policy's weights, then whatever else goes from part to part."""


@dataclass(frozen=True)
class Part:
    """Iterations `first` to `first + count`, of `total`."""

    first: int
    count: int
    total: int
    rng: np.random.Generator
    progress: Progress

    def falling(self, start: float, end: float) -> tuple[float, float]:
        """At this part's two ends, a value that falls geometrically over the whole training."""
        at_first, at_last = self.first / self.total, (self.first + self.count) / self.total
        return start * (end / start) ** at_first, start * (end / start) ** at_last


def is_quick(trainer: Trainer) -> bool:
    return trainer.settings.epochs <= Settings.quick().epochs


def in_parts(
    trainer: Trainer,
    name: str,
    settings: object,
    network: Network,
    extras: Arrays,
    iterations: int,
    advance: Callable[[Arrays, Part], Arrays],
) -> Network:
    """The best validated network that `advance` makes of `network`, in ten parts or a quick two."""
    parts = 2 if is_quick(trainer) else 10
    episodes, size = trainer.settings.validation_episodes, len(network.weights)
    checkpoint, best = [*network.weights, *extras], None

    def work(rows: np.ndarray, rng: np.random.Generator, bar: Progress, record: Record) -> Arrays:
        part = Part(int(rows[0]), len(rows), iterations, rng, bar)
        after = advance([array.copy() for array in checkpoint], part)
        record.cost, record.score = validate(replace(network, weights=after[:size]), episodes)
        return after

    key = settings, iterations, parts, episodes, network.architecture.sizes
    for index, rows in enumerate(np.array_split(np.arange(iterations), parts), 1):
        checkpoint = trainer.folder.stage(f"{name}-{index}", key, len(rows), partial(work, rows))
        latest = Candidate(replace(network, weights=checkpoint[:size]), trainer.folder.records[-1])
        best = latest.unless_worse_than(best)
    assert best is not None
    return best.network
