"""PILCO: learning a controller from a few trials, without the plant's equations."""

from doi_train.pilco.learning import Round, learn, train
from doi_train.pilco.outline import PilcoSettings as Settings

__all__ = ["Round", "Settings", "learn", "train"]
