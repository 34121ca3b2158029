import openpyxl
import pandas as pd
import pytest


@pytest.fixture
def save(tmp_path):
    """Writes a table: text or bytes as they are, a dict of sheets as a workbook, and a DataFrame as Parquet."""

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
