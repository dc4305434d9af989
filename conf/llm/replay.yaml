# Reruns a recorded run, with no provider.
provider: replay
