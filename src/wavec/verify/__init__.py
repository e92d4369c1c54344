"""The IR interpreter, check, prove and random kernels."""
