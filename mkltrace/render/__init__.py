"""Results as text for a terminal, Markdown, CSV, JSON, JUnit and HTML. `cli/formats.py` lists these renderers."""
