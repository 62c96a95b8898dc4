"""Score recorded runs goal by goal, and report them side by side."""
