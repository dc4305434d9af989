"""AutoML for tables: agents plan pipelines, a harness measures them, and you keep the code."""
