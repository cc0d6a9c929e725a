"""The state of one partition's runs, with no I/O and no clock."""
