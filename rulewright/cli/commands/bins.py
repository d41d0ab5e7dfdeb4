from pathlib import Path
from typing import Annotated, Any

from rulewright.cli.options import parse_read_flags, with_options
from rulewright.cli.parameters import AsJson, LabelColumn, OutputFile, RulesFile, declare_argument
from rulewright.cli.paths import check_output_path
from rulewright.cli.terminal import emit_result
from rulewright.runtime import load


@with_options(parse_read_flags)
def run_command(
    rules: RulesFile,
    data: Annotated[
        Path | None, declare_argument("[DATA]", "A table to count, in place of the file's counts.")
    ] = None,
    target: LabelColumn = None,
    output: OutputFile = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Show a scorecard's bins and weights of evidence.

    Each characteristic has its information value. An output file that ends in .csv, .tsv or
    .parquet gets one row for each bin.

    $ rulewright bins card.rules
    $ rulewright bins card.rules later.csv -o bins.csv
    """
    from rulewright.api.bin_table import tabulate_bins
    from rulewright.data.writers import open_output

    check_output_path(output, rules, data)
    table = tabulate_bins(load(rules), data, target, **options)
    if output and output.suffix.lower() in (".csv", ".tsv", ".parquet"):
        frame = table.to_frame()
        with open_output(output, as_json) as writer:
            writer.write(frame, list(frame.columns))
    else:
        emit_result(table, as_json, output)
