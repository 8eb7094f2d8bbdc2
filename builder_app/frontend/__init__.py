"""Turns the pages and the canvas into a bundle of static files, and keeps it for the next start."""
