"""Real parts for tests: projects in git, a GitHub on loopback, and the runner around the action."""
