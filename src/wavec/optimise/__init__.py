"""Passes that are the same for every chip."""
