"""Signed statements of how an artifact came to be: in-toto and SLSA, in a DSSE envelope."""
