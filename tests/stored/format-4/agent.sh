echo "Read the prompt"
if grep -q gull; then exit 1; fi
echo '{"text": "A seabird.", "model": "large", "usage": {"input_tokens": 300, "output_tokens": 4}}'
