"""A model slid over long strain."""
