"""Publishes a live feed, from lines of text or from a user's own code."""
