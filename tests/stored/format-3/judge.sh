if grep -q '"reply": "[^"]*too old'; then echo '{"pass": true, "reason": "It says so."}'
else echo '{"pass": false, "reason": "It gives no reason."}'; fi
