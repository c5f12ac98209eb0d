"""Plays a program move by move, and makes the page on which a class chooses who runs next."""

from .page import Player

__all__ = ["Player"]
