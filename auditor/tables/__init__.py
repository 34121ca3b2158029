"""From a file or a frame to typed rows. docs/tables.md has the rules."""
