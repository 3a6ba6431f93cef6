"""The one way out of a sandbox: to the model, with the key swapped."""
