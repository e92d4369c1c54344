"""SSA values, types and control-flow graphs."""
