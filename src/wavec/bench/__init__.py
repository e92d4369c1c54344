"""wavec's code beside another compiler's: static figures, executed instructions and modelled cycles."""
