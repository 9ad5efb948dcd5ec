"""All guessing about a file: its orientation, ids, annotations, label and features."""
