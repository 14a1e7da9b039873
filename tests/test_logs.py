import json
import subprocess
import sys

SCRIPT = """
import logging, sys
from app.logs import configure_logging, request_id
configure_logging("json")
request_id.set("r-1")
try:
    float(sys.argv[1])
except ValueError:
    logging.getLogger("app.test").exception("It failed")
"""


def test_a_logged_error_has_its_place_and_type_but_not_the_value_that_it_quotes():
    run = subprocess.run([sys.executable, "-c", SCRIPT, "a cell"], capture_output=True, text=True)
    line = json.loads(run.stderr)
    assert (line["request_id"], line["message"]) == ("r-1", "It failed")
    assert line["traceback"].endswith("ValueError")
    assert "a cell" not in run.stderr
