"""Writes a workbook with personal data in each of its parts, or prints all that is in one."""
import datetime
import sys
import zipfile

import openpyxl
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment


def write(path):
    book = openpyxl.Workbook()
    book.properties.creator = "Xochi Quibbler"
    sheet = book.active
    sheet.title, sheet.freeze_panes, sheet.column_dimensions["B"].width = "Customers", "A3", 30
    sheet["A1"] = sheet.oddHeader.center.text = "Export for Oduya"
    sheet.append(["id", "Name", "ship_to", "Phone", "Born", "Joined", "Total", "Double", "VIP"])
    joined = datetime.datetime(2024, 5, 1, 10, 30)
    sheet.append([1, "Xochi Quibbler", "48 Maple Avenue,\nDenver", 4155550134, datetime.date(1985, 3, 12), joined, 12.5, "=G3*2", True])
    sheet["B3"].comment, sheet["B3"].hyperlink = Comment("Quibbler is late", "Kowalczyk"), "mailto:xq@shop.vn"
    chart = BarChart()
    chart.add_data(Reference(sheet, min_col=7, min_row=2, max_row=3))
    chart.title = "Oduya"
    sheet.add_chart(chart, "N2")
    hidden = book.create_sheet("Jo Miller")
    hidden.sheet_state = "hidden"
    hidden.append(["product", "note"])
    hidden.append(["Zorblax Kettle", '=IF(1>0,"ask Oduya","")'])
    hidden.append(["Blue Mug", "Zorblax Kettle sold to Oduya"])
    sheet["K1"] = "='Jo Miller'!A2"
    book.save(path)


def read(path):
    with open(path, "rb") as file:
        for sheet in openpyxl.load_workbook(file):
            print(sheet.title, sheet.freeze_panes, int(sheet.column_dimensions["B"].width))
            for row in sheet.values:
                cells = [cell for cell in row if cell is not None]
                print(*cells, "\n", *(type(cell).__name__ for cell in cells))
    with zipfile.ZipFile(path) as parts:
        print(*(parts.read(name).decode() for name in parts.namelist()))


{"write": write, "read": read}[sys.argv[1]](sys.argv[2])
