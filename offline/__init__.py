"""Batch jobs on finished matches: training, reports and pattern mining."""
