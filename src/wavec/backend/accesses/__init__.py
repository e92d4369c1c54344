"""Improves memory instructions once all their neighbours and users are known."""
