"""Networks, and the inputs and targets that they are asked about."""
