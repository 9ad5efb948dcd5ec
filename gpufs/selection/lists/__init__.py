"""From any method's order to a list that weighs missing cells and serves every class."""
