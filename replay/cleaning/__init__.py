"""Steps that each correct one fault of real data and add a warning, or raise InputError."""
