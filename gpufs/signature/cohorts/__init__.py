"""How another cohort relates to the training table: in its scale, and in its samples."""
