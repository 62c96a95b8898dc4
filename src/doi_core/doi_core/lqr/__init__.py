"""Linear-quadratic regulators: one for any plant, and one that drives a robot."""
