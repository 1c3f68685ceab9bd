cases: ../frameworks/cases
