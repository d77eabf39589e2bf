"""Measure and classify the slope of a core collapse's rising ridge."""
