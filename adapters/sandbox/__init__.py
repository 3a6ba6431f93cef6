"""Workspaces whose files only programs inside bubblewrap touch."""
