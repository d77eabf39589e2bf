"""Models and datasets in the formats that other programs read."""
