"""Methods that take their scores from a fitted model."""
