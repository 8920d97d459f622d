"""How NW-LCB chooses its distance and its constants from a log."""
