"""Fitting a robot file to a recorded log."""
