"""JUNO's own measures of an energy estimate."""
