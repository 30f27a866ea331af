"""Reference implementations for the tests. None of them imports exactnet."""
