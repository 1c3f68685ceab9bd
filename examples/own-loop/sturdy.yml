cases: cases
function: agent:answer
