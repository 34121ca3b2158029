"""Case files and tables: reading them, running checks and applying gates."""
