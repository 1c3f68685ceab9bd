# For responses that a step generates and git does not keep. In sturdy.yml:
#   responses: responses.json
#   baseline: artifact:sturdy-report
name: Agent tool calls
on:
  pull_request:
  merge_group:
  push:
    branches: [main] # each of these runs uploads the baseline for its commit
permissions:
  actions: read
  contents: read
  pull-requests: write
jobs:
  sturdy:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: ./generate-responses.sh > responses.json # your own step
      - uses: sturdybench/action@v1
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: sturdy-report
          path: sturdy-report/
          overwrite: true
