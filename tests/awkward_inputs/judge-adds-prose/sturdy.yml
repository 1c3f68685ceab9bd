judge: {command: python3 judge.py}
