"""The gateway's state: the results of each match, and the operator's settings."""
