"""Runs code objects on numpy arrays, and objects to whatever would be wrong on hardware."""

from wavec.emulator.arguments import LocalMemory
from wavec.emulator.executable import load
from wavec.emulator.functions import Returned, call
from wavec.emulator.launch import Counts, run
from wavec.emulator.memory import PRIVATE_APERTURE, SHARED_APERTURE

__all__ = ["PRIVATE_APERTURE", "SHARED_APERTURE", "Counts", "LocalMemory", "Returned", "call", "load", "run"]
