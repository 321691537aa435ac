"""The way in: users' containers come in, and plain arrays go out."""
