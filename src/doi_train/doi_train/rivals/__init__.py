"""Other ways to train a policy. Each is a function from a `Trainer` to a `Network`."""
