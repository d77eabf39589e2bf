"""The verbs: each joins the parts into one job."""
