"""A model from any framework as a graph of tensors, and its conversion to a network."""
