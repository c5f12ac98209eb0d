"""What users type and save: start URLs, lists, job files and cookie files."""
