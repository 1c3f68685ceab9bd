"""One `Settings` from `sturdy.yml`, flags, action inputs and keywords. A setting has the same name in all four."""

from .definitions import FILE_NAMES, GATE_SETTINGS, HELPERS, Settings, helper_settings
from .job import AgentObject, Job, is_object, read_job
from .sources import Values, as_flags, settings_from, system_prompt
from .values import SETTINGS, as_switch
