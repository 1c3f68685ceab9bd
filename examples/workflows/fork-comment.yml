# Posts the comment for forks' pull requests, after fork-gate.yml. It runs only once it is on the default branch.
name: Agent tool calls comment
on:
  # Safe here: nothing is checked out or run, and the fork's artifact is only read as data.
  workflow_run: # zizmor: ignore[dangerous-triggers]
    workflows: [Agent tool calls]
    types: [completed]
permissions: {}
jobs:
  comment:
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      github.event.workflow_run.head_repository.full_name != github.repository
    runs-on: ubuntu-latest
    permissions:
      actions: read
      pull-requests: write
    steps:
      - uses: sturdybench/action@v1
        with:
          results: artifact:sturdy-report
