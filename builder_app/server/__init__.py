"""What answers HTTP beside the pages: the API, and the guard in front of everything."""
