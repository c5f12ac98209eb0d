"""`inspect`: finds what a page offers, and writes the selectors that get it."""
