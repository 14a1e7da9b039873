"""JSON and JSON Lines."""

import pytest


def test_json_gaps_and_mixed_spellings(files):
    content = '[{"x": 1, "c": 7}, {"x": NaN, "c": "b"}, {"c": 7.0}, {"x": "2.5", "c": "a"}]'
    assert files.upload(content).cells == {"x": [1, None, None, 2.5], "c": ["7", "b", "7", "a"]}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("[]", "empty"),
        ('[{"x": 1},]', "trailing comma"),
        ("[[1, 2]]", "Row 1 is not an object"),
        ('{"rows": 7}', "not_rows"),
        ('{"rows": [{"x": 1}], "colour": 1}', "colour"),
        ('{"x": 1}\n{"x": 2}\n{"x": ', "Line 3"),
        ('[{"x": 1}, {"x": 2}, {"x": true}]', "'true' in row 3"),
        ('[{"x": 1}, {"x": 2}, {"x": [3]}]', "'[3]' in row 3"),
        ('[{"x": 1}, {"x": 1e999}]', "row 2"),
        ("[" * 100_000, "invalid_json"),
        ("<html><table>", "unknown_format"),
    ],
    ids=lambda value: value[:24],
)
def test_broken_json_names_its_fault(files, content, words):
    assert words in files.refusal(content)
