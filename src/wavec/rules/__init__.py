"""Rewrite and selection rules, one file per family."""
