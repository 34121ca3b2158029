from auditor.generating import checkers, schemas

for name, text in (checkers.assembled() | schemas.completed()).items():
    (checkers.PACKAGE / name).write_bytes(text.encode())
