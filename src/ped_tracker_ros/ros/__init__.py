"""The message codec, pose lookup and tracker_node."""
