"""From floating-point solutions to exact ones: Gram matrices, unknowns, and moments."""
