"""The wire format, the topics, the worker and the gateway."""
