"""One file for each rule, named as users see it."""
