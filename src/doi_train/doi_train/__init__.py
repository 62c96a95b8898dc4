"""Trains adaptive neural controllers by Disturbed Oracle Imitation."""

from typing import TYPE_CHECKING

from doi_core.exports import on_first_use

if TYPE_CHECKING:
    from doi_train.api import Settings, evaluate, train

__all__ = ["Settings", "evaluate", "train"]
__getattr__ = on_first_use(__name__, dict.fromkeys(__all__, "api"))
