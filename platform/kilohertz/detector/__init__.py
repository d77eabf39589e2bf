"""Detector noise: real strain, synthetic strain and glitches."""
