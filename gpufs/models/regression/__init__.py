"""The models that predict a number: a numeric target, or the risk of an event."""
