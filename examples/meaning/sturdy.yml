# These cases need the `meaning` extra. The replies are model-written.
responses: responses.json
