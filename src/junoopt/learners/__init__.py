"""The learners, and the wrappers that give each of them the keys that every kind takes."""
