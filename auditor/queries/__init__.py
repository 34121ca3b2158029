"""One file per question. Each is a short program over an oracle."""
