"""One sum under all orders, the enumeration of orders, and revealing the order of a function."""
