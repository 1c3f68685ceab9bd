from sturdy_action.__main__ import launch_action

launch_action()
