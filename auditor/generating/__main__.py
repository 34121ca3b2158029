from auditor.generating.checkers import PACKAGE, assembled

for name, text in assembled().items():
    (PACKAGE / name).write_bytes(text.encode())
