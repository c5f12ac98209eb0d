"""The name that servers know us by and the release number, in a module that imports nothing."""

NAME = "tornado-crawl"
VERSION = "0.3.0"
