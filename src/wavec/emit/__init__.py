"""Assembly, machine code, descriptors and ELF."""
