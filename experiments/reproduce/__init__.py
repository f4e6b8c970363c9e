"""The two papers' studies at full size, in any number of sittings."""
