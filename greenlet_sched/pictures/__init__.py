"""Draws what each task did, as a timeline in SVG or in text."""
