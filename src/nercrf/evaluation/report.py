"""Released names, whose code is in `nercrf.pages`."""

from nercrf.pages.reports import entities_page, write_audit_report, write_evaluation_report, write_training_report

__all__ = ["entities_page", "write_audit_report", "write_evaluation_report", "write_training_report"]
