# Runs your own agent, on both sides, with the job's runtimes and packages. In sturdy.yml:
#   command: node agent.js
#   setup: npm ci              # prepares the base's copy
#   cache-dir: .sturdy-cache   # keeps the base's replies; add it to .gitignore
name: Agent tool calls
on:
  pull_request:
  merge_group:
permissions:
  contents: read
  pull-requests: write
jobs:
  sturdy:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - run: npm ci
      # Restored and saved apart, since `actions/cache` alone saves nothing when the gate blocks.
      - uses: actions/cache/restore@v6
        with:
          path: .sturdy-cache
          key: sturdy-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: sturdy-
      - uses: sturdybench/action/host@v1
        env:
          # The agent needs its key on every pull request, so an environment could not keep it from any branch.
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }} # zizmor: ignore[secrets-outside-env]
      - uses: actions/cache/save@v6
        if: ${{ !cancelled() }}
        with:
          path: .sturdy-cache
          key: sturdy-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        continue-on-error: true
        with:
          name: sturdy-report
          path: sturdy-report/
          overwrite: true
