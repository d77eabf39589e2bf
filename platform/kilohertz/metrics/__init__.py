"""Statistics on scores and posteriors."""
