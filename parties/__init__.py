"""Reaching a contract's other parties: who they are, their links, and the messages for them."""
