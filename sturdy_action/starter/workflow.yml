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
      - uses: sturdybench/action@v1
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        continue-on-error: true
        with:
          name: sturdy-report
          path: sturdy-report/
          overwrite: true
