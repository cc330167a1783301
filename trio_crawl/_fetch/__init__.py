"""One exchange, and the gate that every exchange passes."""
