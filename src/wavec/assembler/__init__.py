"""Whole assembly files to objects, and objects back to listings. `isa` does the single instructions."""
