"""What the standards say. Pure functions and data: no I/O, no clock."""
