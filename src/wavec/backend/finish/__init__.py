"""What the hardware needs of the final order: pairs, waits, hazard fixes and hints."""
