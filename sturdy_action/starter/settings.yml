# yaml-language-server: $schema=https://raw.githubusercontent.com/sturdybench/action/v1/schemas/settings.json
cases: cases

# The replies to grade. These start as placeholders: name your agent below and run `sturdy record`.
# Without this line, the agent is run on every pull request instead.
responses: recordings/

# Your agent, as one of:
# function: my_agent:answer
# command: node agent.js
# endpoint: https://api.openai.com/v1
# model: your-model
