"""Tables for a page, whose reader filters and sorts them. So they hold every row, and not only the top few.

listing.py   what such a table is
calls.py     routines, shapes, sites and regions
ranks.py     ranks, and their routines
replay.py    what each candidate takes for each routine and shape
runs.py      what differs between runs
"""
