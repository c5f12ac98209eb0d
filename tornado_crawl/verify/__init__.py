"""Answers that are not final: the quarantine, and a probe for each cause of doubt."""
