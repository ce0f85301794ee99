"""Learners, and the exports of what they learn."""
