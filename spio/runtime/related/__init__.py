"""Features from related tables. DuckDB and sqlglot are imported only where there are any."""
