"""What boosting does to every row in every round."""
