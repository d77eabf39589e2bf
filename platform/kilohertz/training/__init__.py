"""One fit, in either framework."""
