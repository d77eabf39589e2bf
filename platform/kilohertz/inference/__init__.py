"""Trained ensembles, applied to strain."""
