"""One crawl on many machines: what each `tornado-crawl cluster` command does."""
