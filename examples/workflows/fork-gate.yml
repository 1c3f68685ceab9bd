# The gate, for a repository that takes pull requests from forks. fork-comment.yml posts their comment.
name: Agent tool calls
on:
  pull_request:
  merge_group:
permissions:
  contents: read
  pull-requests: write # GitHub lowers this to `read` for a fork
jobs:
  sturdy:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: sturdybench/action@v1
        with:
          comment: ${{ github.event.pull_request.head.repo.full_name == github.repository }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }} # also when the gate blocks
        with:
          name: sturdy-report
          path: sturdy-report/
          overwrite: true
