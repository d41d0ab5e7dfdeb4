import pytest

RULES = """
ruleset t format 1
input x: number
decide y: category {a, b} by first
  rule R: if x > 2 then a
  otherwise b
"""


@pytest.mark.parametrize("args", [["explain"], ["audit"], ["whynot", "a"]])
def test_read_flags_apply_to_row_option(cli, tmp_path, args):
    (rules := tmp_path / "t.rules").write_text(RULES)
    (data := tmp_path / "t.csv").write_text("x;z\n1,250;7\n")
    command = [args[0], rules, *args[1:]]

    run = cli(*command, data, "--row=1", "--decimal=,", "--delimiter=;")

    assert run.status == 0 and "1.25" in run.out
    assert "only to a table" in cli(*command, "x=1,250", "--decimal=,").err
