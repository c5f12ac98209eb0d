"""Reads formats: HTML, XML, CSS, forms, sitemaps and robots.txt. It does no I/O."""
