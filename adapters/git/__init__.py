"""Git on the host: mirrors, pushes, and reading commits as candidates."""
