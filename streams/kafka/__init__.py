"""Kafka clients, topic administration and security."""
