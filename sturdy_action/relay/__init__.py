"""The relay: a server on loopback between a live agent and its model, which keeps what passes and can play it back."""
