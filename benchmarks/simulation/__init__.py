"""How often intervals cover, and how often decisions go wrong, where the truth is known."""
