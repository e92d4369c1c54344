"""What the compiler did to a kernel and why, as remarks and as one HTML page."""
