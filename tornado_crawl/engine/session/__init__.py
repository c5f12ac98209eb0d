"""A `Session` keeps one engine running, and its calls are that engine's tasks.

    fetch(url) ------------------------------+
                                             +--> CallFrontier --> pool --> fetcher --> gate
    crawl(url) --> an engine --> Relay ------+
                   of its own

Like a node of a cluster that only downloads, the shared engine reads nothing. A crawl has its own
state, links and outputs, and only its fetching is the session's. Start reading at `api.py`.
"""
