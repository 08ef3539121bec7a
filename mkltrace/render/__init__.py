"""Results as text for a terminal, Markdown, CSV, JSON, JUnit and HTML. `formats.py` lists these renderers."""
