"""What an issue's records show, and what they leave open."""
