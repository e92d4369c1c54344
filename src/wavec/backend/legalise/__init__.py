"""Turns IR into operations on words that the chip has."""
