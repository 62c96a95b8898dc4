"""`doi evaluate --robustness`: how far beyond its range a policy holds, and whether to trust it."""

from doi_train.robustness.report import report_robustness

__all__ = ["report_robustness"]
