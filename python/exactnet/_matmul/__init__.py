"""Matrix products: computing, bounding and checking one, and revealing a kernel."""
