"""Runs code objects on numpy arrays."""
