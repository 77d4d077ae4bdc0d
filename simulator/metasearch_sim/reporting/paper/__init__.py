"""What `report --paper` writes: LaTeX tables, figures at the width of a column, and the methods."""
