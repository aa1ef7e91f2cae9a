"""How well plans, cross-validation, rules and monitors keep what they state."""
