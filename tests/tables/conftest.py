import openpyxl
import pandas as pd
import pytest

from auditor.tables import files as table_files


@pytest.fixture(params=["plain", "bulk"])
def save(tmp_path, request, monkeypatch):
    if request.param == "bulk":
        monkeypatch.setattr(table_files, "BULK_FROM", 0)

    def write(content):
        path = tmp_path / "rows"
        if isinstance(content, dict):
            book = openpyxl.Workbook(write_only=True)
            for title, rows in content.items():
                sheet = book.create_sheet(title)
                for row in rows:
                    sheet.append(row)
            book.save(path)
        elif isinstance(content, pd.DataFrame):
            content.to_parquet(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
