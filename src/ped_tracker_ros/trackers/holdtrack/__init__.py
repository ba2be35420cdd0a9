"""HoldTrack: holds on to people who are hidden, and lets go of those who are gone."""
