"""Tables for a page, whose reader filters and sorts them. So they hold every row, and not only the top few."""
