"""Statements with quotients, roots and the like: they are reduced to polynomial claims."""
