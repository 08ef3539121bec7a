"""The data of each chart. A function returns None where it has none. script/charts/ draws each kind."""
