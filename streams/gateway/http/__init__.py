"""The gateway's HTTP application and routes."""
