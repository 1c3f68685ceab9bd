echo "Read the prompt" >&2
echo '{"text": "A seabird.", "model": "large", "usage": {"input_tokens": 300, "output_tokens": 4}}'
