"""Documents as text, Markdown, CSV, JUnit and HTML."""
