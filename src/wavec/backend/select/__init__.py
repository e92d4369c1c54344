"""Chooses machine instructions for legal IR, and runs divergent branches under exec masks."""
