"""The trusted base: all that must be right for `verify` to be right. It imports no search."""
