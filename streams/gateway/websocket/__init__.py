"""Streams results and graphics to WebSocket clients."""
