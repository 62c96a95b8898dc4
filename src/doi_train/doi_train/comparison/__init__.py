"""Running controllers on the same cases, and reporting how they compare."""
