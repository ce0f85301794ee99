"""Figures and the HTML page, from a round's result. The only home of Matplotlib."""
