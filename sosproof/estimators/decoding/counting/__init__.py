"""Certified lists through anticoncentration: bounds on how many samples a model can fit."""
