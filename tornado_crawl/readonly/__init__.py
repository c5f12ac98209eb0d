"""Tells an order from a page, so that a crawl only reads. It does no I/O."""
