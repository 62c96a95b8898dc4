"""`doi evaluate --robustness`: how far beyond its range a policy holds, and whether to trust it."""
