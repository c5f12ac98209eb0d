"""Notices a lost login, so that no guest's page is stored as a member's."""
