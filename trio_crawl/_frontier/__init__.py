"""What is left to do: the only durable state and the only commit point."""
