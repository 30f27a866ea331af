"""A model as a graph of tensors, whichever framework it came from, and its way to a network."""
