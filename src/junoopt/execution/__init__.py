"""Where the work runs: in the calling process, on a private Ray instance, or on a cluster."""
