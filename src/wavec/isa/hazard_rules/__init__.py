"""Dependencies that the hardware does not check, and errata: what an instruction needs in front of it."""
