"""Frames in: folders, archives, tables, the download, the phantom, and folds."""
