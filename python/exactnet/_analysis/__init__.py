"""What networks with a given activation can represent."""
