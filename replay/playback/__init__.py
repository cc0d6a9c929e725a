"""Plays a recording in real time, with optional faults."""
