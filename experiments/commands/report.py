"""usage: metacomp report runs=FOLDER [key=value ...]

Reads the run folders of a study or a sweep. Writes index.html, tables (Markdown, LaTeX, CSV) and figures (PDF, PNG).

  runs        a folder, searched at any depth, or a list such as [a,b]
  output_dir  default: report, inside the (first) folder
  baseline    the method to test the others against (default: a study's first, or a sweep's plainest)
  pair        [A,B]: the two methods to compare by case and by example (default: the baseline and the best other)
  data_dir    where the benchmarks are, to read train again for the tables of why methods fail
  set         the evaluation set for tests and figures (default: gen, else test)
  metric      default: the runs' first. One that they were not scored with is computed from their predictions.
              Set it up with metric.NAME.KEY=VALUE. For your own, add --config-dir.
  spread      sd or ci (default: sd for COGS, else the 95% interval)
  gain        the report says how many seeds would detect this gain (default: 5 for a percentage, else 1)

Runs of several studies or systems on the same data are also compared together. Several datasets get one table.
"""

from metacomp.experiments.config.arguments import Arguments
from metacomp.experiments.config.composing import check_metrics_are_used
from metacomp.experiments.report.options import ReportOptions


def run(arguments: Arguments) -> None:
    changes, rest = arguments.take_metric_settings()
    options = rest.only(ReportOptions)
    check_metrics_are_used(changes, [options.metric] if options.metric else [])

    from metacomp.experiments.config.metrics import MetricChoices
    from metacomp.experiments.report.writing import write_report

    write_report(options, MetricChoices(changes, arguments.config_dir))
