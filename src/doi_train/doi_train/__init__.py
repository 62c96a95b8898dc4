"""Trains adaptive neural controllers by Disturbed Oracle Imitation."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from doi_train.api import Settings, evaluate, train

__all__ = ["Settings", "evaluate", "train"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that the `doi` command starts at once."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from doi_train import api

    return getattr(api, name)
