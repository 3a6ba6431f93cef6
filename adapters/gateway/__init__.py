"""The one way from a sandbox to the model: vetted, metered, and with the key swapped."""
