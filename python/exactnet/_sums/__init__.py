"""Single sums and dot products, over every order."""
