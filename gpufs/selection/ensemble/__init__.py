"""Any method on many bags, and the combining of their answers."""
