"""Reading a crawl for its faults: link checks, changes, explanations and the report."""
