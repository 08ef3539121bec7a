"""One self-contained page for a report, a diff or a replay.

Python works out every figure. It writes the answer and the first rows of each table as markup, so those need no script,
and all else as data. In the browser, `script/` filters and sorts the rows, and draws the charts to fit the screen.

report.py, diff.py, replay.py   what each page has
page.py      puts one together
tables.py    a table's markup; data.py packs all its rows
charts/      the data of each chart
links.py     from a mark to its rows
assets.py    the style and the script
"""
