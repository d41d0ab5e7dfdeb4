"""The JavaScript export's `decide` in Node, against @gorules/zen-engine on the same logic.

The peer is asynchronous. It is timed with all records in flight at once, and one at a time; the
faster counts.
"""

import json
import subprocess
from pathlib import Path

import speed_explain
import speed_expressions
from common import format_duration, generate_table, print_comparison

import rulewright

DIRECTORY = Path(__file__).with_name("javascript")


def compare(title, engine, graph, frame):
    job = {
        "source": rulewright.export(engine, "javascript"),
        "graph": graph,
        "records": frame[engine.record_evaluator.input_names].to_dict("records"),
        "label": engine.ruleset.answer.name,
    }
    command = ["node", DIRECTORY / "time_decide.mjs"]
    seconds = json.loads(subprocess.check_output(command, input=json.dumps(job), text=True))
    print_comparison(
        f"JavaScript decide, {title}", "zen-engine", (seconds["decide"], seconds["peer"]), 50
    )
    print(f"{f'JavaScript explain, {title}':<46} {format_duration(seconds['explain']):>9}")


if __name__ == "__main__":
    subprocess.run(["npm", "install", "--no-package-lock", "--silent"], cwd=DIRECTORY, check=True)
    tree = speed_explain.train_tree(50)
    compare("50 rules", tree, speed_explain.build_zen_graph(tree), generate_table(500, seed=1))
    policy, graph = speed_expressions.build_engine(), speed_expressions.build_zen_graph()
    compare("with expressions", policy, graph, speed_expressions.generate_applicants(500))
