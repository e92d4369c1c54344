"""The order of instructions within a block."""
