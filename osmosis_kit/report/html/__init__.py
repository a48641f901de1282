"""Reports as single HTML files, and the stylesheet, plots and table that the platform's pages share with them."""

from osmosis_kit.report.html.audit import write_audit_report
from osmosis_kit.report.html.destination import check_destination
from osmosis_kit.report.html.diff import write_diff_report
from osmosis_kit.report.html.evaluation import write_eval_report
from osmosis_kit.report.html.score import ScoreReport

__all__ = ["ScoreReport", "check_destination", "write_audit_report", "write_diff_report", "write_eval_report"]
