"""Signal processing on NumPy and SciPy."""
