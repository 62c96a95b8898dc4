"""A simulated robot behind a pseudo-terminal, for rehearsing the hardware path."""
