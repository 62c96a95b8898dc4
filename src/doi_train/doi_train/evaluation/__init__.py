"""Running a controller on cases, judging it against the optimum, and drawing it."""
