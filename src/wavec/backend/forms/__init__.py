"""The shapes of special operations, as both the expansions and the legaliser need them."""
