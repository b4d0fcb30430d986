"""What each kind of certificate says. Producers and `verify` both take it from here."""
