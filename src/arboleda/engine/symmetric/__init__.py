"""The grower of symmetric trees, in which all the nodes of a level take the same split."""
