"""PedRefTrack (Wojcikiewicz and Paez-Granados) and its ground-truth-assisted variant."""
