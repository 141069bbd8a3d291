"""What the user is told: errors, and sentences and numbers in each language."""
