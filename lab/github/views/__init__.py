"""The JSON that replies and webhooks share."""
