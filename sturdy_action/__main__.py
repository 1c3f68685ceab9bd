import sys

from sturdy_action.cli import main

sys.exit(main())
