"""From a classifier to a decision: calibration and a threshold, learned on rows that it did not see."""
