# Writes each prompt to a file and waits for the reply file.
provider: manual
