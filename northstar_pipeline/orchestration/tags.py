"""The tags that label a run. Its options are run config: see `NorthstarResource`."""

import os
import socket

# What started the run: one of these, or another interface, such as "web".
TRIGGER = "northstar/trigger"
COMMAND, SENSOR, SCHEDULE = "command", "sensor", "schedule"
# The host and the process that execute it.
PROCESS = "northstar/process"


def this_process() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"
