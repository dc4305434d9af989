# The built-in planners alone. Nothing leaves the machine.
provider: none
