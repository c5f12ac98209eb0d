"""The frontier: all that a crawl has found, done and still has to do."""
