"""Detect a merger's remnant and measure its peak frequency."""
