"""Git objects, where they are kept, and the smart HTTP protocol."""
