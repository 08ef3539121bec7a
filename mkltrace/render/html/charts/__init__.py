"""The data of each chart, which script/charts/ draws. A function returns None where a chart would be empty."""
