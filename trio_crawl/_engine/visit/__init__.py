"""One job, from its fetch to its result."""
