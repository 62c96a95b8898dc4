"""The stages of training, in order: oracle, imitation (DOI), refinement."""
