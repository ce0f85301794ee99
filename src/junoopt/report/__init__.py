"""Figures and the HTML page, from plain dicts and arrays. The only home of Matplotlib."""
