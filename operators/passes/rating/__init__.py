"""The rule and the learned classifiers that rate a pass, and the reasons that they give."""
