"""Results drawn as text, pages, figures and workbooks."""
