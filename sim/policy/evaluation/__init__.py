"""How far to rely on a learned policy: its value, its bounds, its support, and the shift that it faces."""
