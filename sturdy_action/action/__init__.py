"""`sturdy-action`, the GitHub Action's entry point. It reads `INPUT_*` and `GITHUB_*`."""
