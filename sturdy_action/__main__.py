from sturdy_action.cli import script

script()
