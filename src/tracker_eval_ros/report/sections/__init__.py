"""The page's sections, one module each. `report.page` says how to add one."""
