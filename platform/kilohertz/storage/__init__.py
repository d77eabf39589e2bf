"""Local folders and S3, behind one set of operations."""
