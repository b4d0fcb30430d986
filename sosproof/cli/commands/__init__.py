"""One module per subcommand, holding a click command of the same name."""
