"""Chips, opcodes, encodings and what they mean."""
