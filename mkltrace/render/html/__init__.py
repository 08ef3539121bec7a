"""One self-contained page for a report, a diff or a replay.

Python works out every figure. It writes the answer and the first rows of each table as markup, so those need no script,
and all else as data. In the browser, `script/` filters and sorts the rows, and draws the charts to fit the screen.

report.py, diff.py, replay.py   what each page has
page.py      puts one together, with its data, style and script
tables.py    a table's markup
charts/      the data of each chart
markup.py    elements, and the link from a box, bar, cell or circle of a chart to its rows
"""
