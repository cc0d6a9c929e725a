"""The worker, which consumes with Faust, runs an engine for each match and checkpoints it."""
