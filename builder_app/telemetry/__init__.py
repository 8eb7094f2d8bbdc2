"""What a server tells the systems that watch it: spans and logs."""
