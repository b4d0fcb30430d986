"""One copy of each exact routine that the search uses. Nothing here is trusted."""
