"""Reads, writes and simulates recordings, and publishes them to topics."""
