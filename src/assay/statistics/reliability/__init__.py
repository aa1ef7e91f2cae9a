"""Evidence on how well probabilities are calibrated. docs/clinical.md gives the reasons."""
