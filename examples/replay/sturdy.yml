# Start `python model.py`, and put the address that it prints in OPENAI_BASE_URL. Then run `sturdy record`.
function: agent:answer
responses: recordings/
