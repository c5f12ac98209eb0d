"""Explains what went wrong in a program, and at which line, without importing the scheduler."""
