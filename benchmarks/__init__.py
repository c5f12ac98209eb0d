"""Times the crawler against its peers on loopback. See `python -m benchmarks --help`."""
