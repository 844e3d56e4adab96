"""usage: metacomp report runs=FOLDER [key=value ...]

Reads the run folders of a study or a sweep. Writes index.html, tables (Markdown, LaTeX, CSV) and figures (PDF, PNG).

  runs        a folder, searched at any depth, or a list such as [a,b]
  output_dir  default: report, inside the (first) folder
  baseline    the method to test the others against (default: a study's first, or a sweep's plainest)
  set         the evaluation set for tests and figures (default: gen, else test)
  metric      default: the runs' first
  spread      sd or ci (default: sd for COGS, else the 95% interval)
"""

from metacomp.experiments.config.arguments import Arguments
from metacomp.experiments.report.writing import ReportOptions, write_report


def run(arguments: Arguments) -> None:
    write_report(arguments.only(ReportOptions))
