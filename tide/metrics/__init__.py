"""Arrays in, numbers out. Nothing here knows of models or files."""
