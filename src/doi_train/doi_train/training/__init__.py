"""From a plant to a policy. `pipeline` runs the stages in order: oracle, imitation, refine."""
