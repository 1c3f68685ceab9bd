cases: cases
responses: responses.json
