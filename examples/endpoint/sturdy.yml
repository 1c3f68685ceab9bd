cases: ../recorded/cases

# Ollama's address. docs/reference/providers.md has the lines for hosted models.
endpoint: http://127.0.0.1:11434/v1
model: qwen3
system-prompt: prompt.txt
params: {temperature: 0}
