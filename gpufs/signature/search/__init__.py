"""Finding a signature: checks of the design, the choice of a list, and its nested scores."""
