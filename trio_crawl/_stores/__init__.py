"""Where items are written."""
