"""A pure function: settings and a table in; model and metrics out."""
