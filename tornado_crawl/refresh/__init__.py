"""Running a crawl again: kept answers, what has changed, and whether to believe it."""
