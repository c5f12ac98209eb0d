"""The rules of a crawl. They do no I/O, and are handed the time."""
