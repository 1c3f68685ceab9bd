cases: ../recorded/cases

# Ollama's address. For a hosted model use its base URL, such as https://api.openai.com/v1, and set OPENAI_API_KEY.
endpoint: http://127.0.0.1:11434/v1
model: qwen3
system-prompt: prompt.txt
params: {temperature: 0}
