from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from rulewright.cli.options import parse_read_flags, with_options
from rulewright.cli.overwrite import check_not_rule_file
from rulewright.cli.parameters import (
    DataFile,
    OutputFile,
    RulesFile,
    declare_option,
    declare_switch,
)
from rulewright.cli.paths import check_output_path
from rulewright.cli.terminal import print_notes, show_row_counter
from rulewright.ruleset.natural_language import describe_count
from rulewright.runtime import load


@with_options(parse_read_flags)
def run_command(
    rules: RulesFile,
    data: DataFile,
    output: OutputFile = None,
    as_json: Annotated[bool, declare_switch("--json", "Write JSON Lines.")] = False,
    probabilities: Annotated[
        bool, declare_switch("--probabilities", "Add each class's probability.")
    ] = False,
    reasons: Annotated[
        int, declare_option("N", "Add each row's N strongest reasons.", show_default=False)
    ] = 0,
    rejects: Annotated[
        Path | None, declare_option("FILE", "Write invalid rows here, with reasons, and continue.")
    ] = None,
    **options: Any,
) -> None:
    """Run batch inference on every row of a table.

    Result columns are appended to the table's columns. The suffix of the output selects its format:
    .csv, .tsv, .jsonl or .parquet.

    $ rulewright predict loans.rules applicants.csv -o decided.csv
    $ rulewright predict card.rules applicants.csv --reasons 4
    """
    from rulewright.api.predict import Predictor
    from rulewright.data.files import open_table
    from rulewright.data.read_options import ReadOptions
    from rulewright.data.writers import open_output

    check_output_path(output, rules, data, rejects)
    check_output_path(rejects, rules, data)
    check_not_rule_file(output)
    check_not_rule_file(rejects)
    engine, read_options, counts = load(rules), ReadOptions(**options), Counter[str]()
    with ExitStack() as stack:
        table = stack.enter_context(open_table(data, read_options))
        predictor = Predictor(engine, table, read_options, reject_invalid=rejects is not None)
        delimiter = table.raw_table.metadata.delimiter or ","
        decimal = "." if delimiter == "," else predictor.locale_detector.decimal_mark
        reject_writer = rejects and stack.enter_context(
            open_output(rejects, False, delimiter, decimal)
        )
        result_writer = stack.enter_context(open_output(output, as_json, delimiter, decimal))
        advance = stack.enter_context(show_row_counter(enabled=output is not None))
        for chunk in predictor.iter_chunks(probabilities, reasons):
            result_writer.write(chunk.predictions, table.raw_table.header)
            if reject_writer:
                reject_writer.write(chunk.rejected, table.raw_table.header)
            advance(len(chunk.predictions))
            counts["without a decision"] += chunk.undecided_count
            counts["with a note"] += chunk.note_count
            counts[f"set aside in {rejects}"] += len(chunk.rejected)
        # Both outputs must be complete before either replaces its file.
        result_writer.close()
        if reject_writer:
            reject_writer.close()
    counts["skipped as empty"] = table.empty_row_count
    print_notes(table.raw_table.metadata.notes)
    print_notes(
        f"{describe_count(count, 'row')} {description}" for description, count in (+counts).items()
    )
