"""`tide serve`: a local page that draws images and searches an atlas."""
