"""The exact grower: CART, with the best of all cuts at every node. `loop` is the place to start."""
