"""Derives src/wavec/isa/data from llvm-mc. Run `python -m tools.opcode_tables` at the top of the repository."""
