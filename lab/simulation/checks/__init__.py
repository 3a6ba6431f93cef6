"""What must hold in every history."""
