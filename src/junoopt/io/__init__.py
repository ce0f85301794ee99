"""File formats, with no physics: tables in, tables out, and writes that are whole or absent."""
