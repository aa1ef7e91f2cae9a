"""Learning a distance under which neighbours vote right."""
