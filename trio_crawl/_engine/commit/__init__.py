"""The frontier's writes, and items on their way out."""
