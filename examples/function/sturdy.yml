cases: ../recorded/cases
function: agent:answer
