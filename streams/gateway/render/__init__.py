"""Derives what is on air from the gateway's state."""
