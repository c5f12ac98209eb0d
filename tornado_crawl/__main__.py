"""`python -m tornado_crawl`."""

from tornado_crawl.cli import main

if __name__ == "__main__":
    main()
