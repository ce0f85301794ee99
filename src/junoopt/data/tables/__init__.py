"""The sources that read tables: from files, and from memory."""
