"""Planning, launching, tables, reports and export."""
