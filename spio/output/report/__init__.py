"""report.html, and its summary for a notebook (see docs/report.md)."""

from spio.output.report.page import summary_html, write_report

__all__ = ["summary_html", "write_report"]
