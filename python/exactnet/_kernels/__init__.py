"""Testing any kernel against a PyTorch reference."""
