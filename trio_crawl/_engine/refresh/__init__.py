"""Rounds over one state, which give what is new, changed or gone. Only `refresh` imports this."""
