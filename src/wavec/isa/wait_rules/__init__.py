"""When a wave must wait for its memory accesses: the counters, and what is in flight on a path."""
