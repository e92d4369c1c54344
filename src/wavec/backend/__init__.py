"""From `ir` to allocated machine instructions."""
