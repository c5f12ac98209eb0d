"""What users type and save: option values, start URLs, lists, job files and cookie files."""
