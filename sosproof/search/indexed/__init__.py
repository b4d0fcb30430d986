"""The search for proofs that hold at every size, as in Razborov's flag algebras (2007)."""
