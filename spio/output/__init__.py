"""What a run leaves behind: the run folder, the report and the export."""
