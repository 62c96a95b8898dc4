"""Plants, simulation and trained policies. No ROS and no torch."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from doi_core.policy import Policy

__all__ = ["Policy"]


def __getattr__(name: str) -> Any:
    """Import `Policy` on first use, so that commands that run none do not wait for onnxruntime."""
    if name == "Policy":
        from doi_core.policy import Policy

        return Policy
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
