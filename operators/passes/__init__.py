"""Detects passes in the tracking, matches them to tags, and rates them.

A pass goes through these stages, which `tracker.PassTracker` drives:

1. Detect: `touch_detection` finds a flight of the ball from one player to the next.
2. Match: `incremental_matching` pairs flights with tags, which are the feed's pass events.
3. Locate: `builder` determines when and where the pass began and ended.
4. Measure: `features` extracts the features of the pass.
5. Predict: `model` predicts its risk and reward.
6. Rate: `rating` gives it a rating and reasons.
"""
