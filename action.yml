# Written by tools/generate.py.
name: Sturdy agent tool calls
description: Test a whole AI agent's tool use on every pull request, against stubbed tools, and block regressions.
branding:
  icon: shield
  color: green

inputs:
  github-token:
    description: "Reads the base and artifacts, and posts the comment."
    default: "${{ github.token }}"
  working-directory:
    description: "The folder with `sturdy.yml`, from the workspace. Settings' paths start there."
    default: "."
  comment:
    description: "Whether to comment on the pull request."
    default: "true"
  name:
    description: "Keeps this action's comment apart from others, as in a matrix. Default: `working-directory`."
  output-dir:
    description: "Where `report.html` and the other reports go, from the workspace."
    default: "sturdy-report"
  results:
    description: "Shards' results to merge in place of a run; on `workflow_run`, `artifact:NAME`."
  cases:
    description: "Case files, folders or globs. Default: `cases`."
  theme:
    description: "Run only these themes."
  case:
    description: "Run only these case ids or globs."
  responses:
    description: "Recorded replies to grade: a file, or a folder such as `recordings/`."
  command:
    description: "A shell command that reads a case on stdin and prints a reply."
  function:
    description: "A function or a framework's agent: `app:agent`, or `src/agent.ts:agent` for Node."
  endpoint:
    description: "The URL of a model's API, or of an agent service."
  agent:
    description: "A built-in naive agent. One of `silent`, `refuser`, `echo`, `vague`, `eager`, `liar`, `stuffer`."
  api:
    description: "What `endpoint` speaks. Default: `openai`. One of `openai`, `openai-responses`, `anthropic`, `http`."
  model:
    description: "The model to ask at `endpoint`."
  system-prompt:
    description: "A file with the system prompt for `endpoint`."
  params:
    description: "Extra request parameters for `endpoint`, as an object."
  api-key-env:
    description: "The name of the variable that holds the key. Default: `OPENAI_API_KEY` or `ANTHROPIC_API_KEY`, by `api`."
  headers:
    description: "Extra request headers for `endpoint`, each as `name: VARIABLE` that holds the value."
  python:
    description: "The interpreter that runs `function`. Default: the active one."
  real-tools:
    description: "Names or globs of tools that really run."
  tool-code:
    description: "For a tool whose function has another name, `tool: module:function`."
  timeout:
    description: "Seconds for one reply. Default: 60."
  max-steps:
    description: "The most rounds of calls before the agent must answer. Default: 20."
  retries:
    description: "Further tries when `endpoint` is busy or down. Default: 4."
  concurrency:
    description: "Replies asked for at once. Default: 8 for an endpoint, else the core count."
  repeats:
    description: "First trials for each case. Default: 1; 3 against a base; 5 for `sturdy record`."
  watch:
    description: "More files, folders or globs that a recording depends on. For a command, these are all."
  mask:
    description: "More variables whose values are secret."
  judge:
    description: "Who answers `judge` criteria: an object with an `endpoint`, a `function` or a `command`."
  simulator:
    description: "Who plays a case's `user`. It is written like `judge`."
  meaning-model:
    description: "A folder with the meaning model, in place of the download."
  base:
    description: "A git ref; its merge base is the base. The action takes it from the event."
  baseline:
    description: "Stored results, responses or `known_fails` to use as the base, or `artifact:NAME`."
  setup:
    description: "A shell command that prepares a copy of the project: the base's, or the container's for a replay."
  cache-dir:
    description: "A folder that keeps a live base's replies between runs."
  fail-on:
    description: "What blocks. Default: `regression`. One of `regression`, `new-failure`, `any-failure`, `never`."
  missing-base:
    description: "What to do when the base cannot be read. Default: `error`. One of `error`, `warn`."
  confirm:
    description: "The most further trials a side for a case that looks worse; 0 for none. Default: 60."
  false-block-rate:
    description: "How often noise alone may block. Default: 0.05."
  reply-checks:
    description: "Whether a failed reply check blocks. Default: `block`. One of `block`, `warn`."
  max-increase:
    description: "How much more `tokens`, `latency` or `steps` may cost than on the base, such as `tokens: 0.25`."
  no-audit:
    description: "Skip the audit of the suite."
  shard:
    description: "Run only part I of N, to merge later."
  report:
    description: "Reports to write, by ending: `.html`, `.json`, `.md` or `.xml`."
  verbose:
    description: "List every case, with its reply. With `case`, show every turn and check."

outputs:
  blocked:
    description: "`true` if the action fails, with exit code 1 or 2."
  passed:
    description: "The number of cases that passed."
  total:
    description: "The number of cases."
  regressions:
    description: "The number of cases with a change for the worse that is not accepted, whatever `fail-on` is."
  directions:
    description: "Failures by direction, as a JSON object."
  deltas:
    description: "The change in each direction against the base, as a JSON object; `null` with no base."
  results:
    description: "The path of the results file, from the workspace."
  junit:
    description: "The path of the JUnit report, from the workspace."
  html:
    description: "The path of the HTML report, from the workspace."

runs:
  using: docker
  image: Dockerfile
