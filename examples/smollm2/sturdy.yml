# SmolLM2-360M-Instruct on the shipped suite, served by llama.cpp. `sturdy run` grades the recording offline.
cases: ../../cases
responses: responses.json

# What `sturdy record` asks.
endpoint: http://127.0.0.1:8080/v1
model: SmolLM2-360M-Instruct
params: {temperature: 0, max_tokens: 200}
repeats: 1
concurrency: 1
timeout: 300
# Keeps a whole run within the server's context of 4,096 tokens.
max-steps: 6
