"""Users' expressions in ROOT's syntax, parsed into syntax trees. `runtime` evaluates them."""
