"""The report page, its figures and the terminal table."""
