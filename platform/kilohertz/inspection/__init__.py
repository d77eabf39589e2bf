"""What a file or folder holds, as facts and as a picture."""
