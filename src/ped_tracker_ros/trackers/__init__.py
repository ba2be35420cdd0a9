"""The tracker interface, the registry and the built-in trackers."""
