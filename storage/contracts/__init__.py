"""Jobs, and every change of their state."""
