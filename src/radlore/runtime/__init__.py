"""How work runs: in parallel, with progress, and without half-written files."""
