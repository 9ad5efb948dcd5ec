"""The built-in sets: embedded, fetched on request, or simulated."""
