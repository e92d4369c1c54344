"""Seeded random kernels whose behaviour is defined for any input."""

from wavec.verify.generator.kernels import random_kernel

__all__ = ["random_kernel"]
