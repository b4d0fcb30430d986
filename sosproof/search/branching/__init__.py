"""Branch and bound, with a proof: split the domain into cases, and bound each by a relaxation."""
