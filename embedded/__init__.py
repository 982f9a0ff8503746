"""The embedded stack: a Temporal server and a worker in the home, for as long as anyone needs them."""
