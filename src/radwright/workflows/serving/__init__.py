"""The server's work, apart from HTTP. `desk` is the way in."""
