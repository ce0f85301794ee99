"""Where the work runs: a private Ray instance on loopback, or a team's cluster."""
