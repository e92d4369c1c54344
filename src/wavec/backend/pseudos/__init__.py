"""Replaces pseudo-instructions by real ones, after allocation."""
