"""The histogram grower: second-order trees on binned columns, for boosting. `loop` is the place to start."""
