"""What happens on GitHub when someone acts, whichever API they came through."""
