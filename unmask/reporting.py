"""Quality reports from Python: what `unmask report` does with folders of results."""

from unmask.jobs.report import ReportOptions, locate_folders, report_folders

__all__ = ["ReportOptions", "locate_folders", "report_folders"]
