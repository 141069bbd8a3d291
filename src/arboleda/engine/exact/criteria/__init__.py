"""What a split lowers. `table` lists the criteria, and says what each must provide."""
