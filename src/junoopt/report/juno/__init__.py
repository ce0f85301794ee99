"""JUNO's own figures: the event display, and what is known of its energy resolution."""
