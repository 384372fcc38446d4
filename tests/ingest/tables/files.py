"""Small files of each kind of table."""

import io
import zipfile
from datetime import date, time

import polars as pl
import xlsxwriter


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        formats = {
            date: book.add_format({"num_format": "dd/mm/yyyy hh:mm:ss"}),
            time: book.add_format({"num_format": "hh:mm:ss.000"}),
        }
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in rows.items() if isinstance(rows, dict) else enumerate(rows):
                for column, cell in enumerate(cells):
                    shown = next((f for kind, f in formats.items() if isinstance(cell, kind)), None)
                    sheet.write(row, column, cell, shown)
    return content.getvalue()


def parquet(columns):
    content = io.BytesIO()
    pl.DataFrame(columns).write_parquet(content)
    return content.getvalue()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


TOA5_HEADER = (
    '"TOA5","Pier 2","CR6","4471","CR6.Std.12","CPU:pier.CR6","1207","Fast"\r\n'
    '"TIMESTAMP","RECORD","Site","Acc(1)","Air","Air_TMx","Spare"\r\n'
    '"TS","RN","","g","°C","°C","mV"\r\n'
    '"","","Smp","Smp","Max","TMx","Smp"\r\n'
)


def toa5(rows=range(60)):
    return TOA5_HEADER + "".join(
        f'"2024-03-01 10:00:0{n / 20:g}",{n % 25},"P2",{n / 100},12.5,"2024-03-01 09:00","NAN"\r\n'
        for n in rows
    )
