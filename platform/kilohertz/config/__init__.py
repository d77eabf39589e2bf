"""Strict settings, read from YAML."""
