# Splits the suite over four machines. Require the `sturdy` job: a shard never blocks.
name: Agent tool calls
on:
  pull_request:
  merge_group:
permissions: {}
jobs:
  shard:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: sturdybench/action@v1
        with:
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: sturdy-shard-${{ matrix.shard }}
          path: sturdy-report/results.json
          overwrite: true
  sturdy:
    needs: shard
    if: ${{ always() }} # or a failed shard would skip this job, and a skipped job counts as passed
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: sturdy-shard-*
          path: shards
      - uses: sturdybench/action@v1
        if: ${{ !cancelled() }}
        with:
          results: shards
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: sturdy-report
          path: sturdy-report/
          overwrite: true
      - name: Fail unless every shard succeeded
        if: ${{ always() && needs.shard.result != 'success' }}
        run: exit 1
