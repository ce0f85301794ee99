"""Event features from PMT hits."""
