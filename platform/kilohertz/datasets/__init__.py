"""From a recipe to rows, and rows to and from Parquet."""
