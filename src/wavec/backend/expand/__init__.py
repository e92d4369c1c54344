"""IR-to-IR expansions that need new blocks, which the legaliser cannot make."""
