"""The guard against overwriting, for each kind of file that a command writes."""

import os

import numpy as np
import pytest

from aeromon.edge.bundle import load_bundle, save_bundle
from aeromon.edge.bundle.archive import MODEL
from aeromon.edge.report.page import REPORT, write_report
from aeromon.stream.block import Block
from aeromon.stream.csv_writer import CSV, write_csv
from aeromon.stream.errors import InputError
from aeromon.stream.overwriting import require_writable
from tests.edge.made_flights import found

WRITERS = {
    CSV: lambda path: write_csv(Block("a", 0.0, 1.0, ("x",), np.ones((3, 1), np.float32)), path),
    MODEL: lambda path: save_bundle(load_bundle("eha"), path),
    REPORT: lambda path: write_report([found()], path),
}
each_output = pytest.mark.parametrize("output", WRITERS, ids=lambda output: output.name)


def refusal(*arguments, **options):
    try:
        require_writable(*arguments, **options)
    except InputError as error:
        return str(error)
    return None


@each_output
def test_a_new_or_empty_file_and_a_pipe_are_allowed_and_left_as_they_are(output, tmp_path):
    (tmp_path / "empty").touch()
    os.mkfifo(tmp_path / "pipe")
    assert [refusal(tmp_path / name, output) for name in ("new", "empty", "pipe")] == [None] * 3
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty", "pipe"]


@each_output
def test_only_an_output_of_the_same_kind_is_replaced(output, tmp_path):
    for kind, write in WRITERS.items():
        write(path := tmp_path / kind.name)
        lost = f"{path}: not {output.ours}, and it would be lost; choose another name"
        assert refusal(path, output) == (None if kind is output else lost)


@each_output
def test_our_own_file_is_spared_if_it_was_named_as_an_input_but_not_if_it_was_only_found(output, tmp_path):
    WRITERS[output](path := tmp_path / "out")
    (tmp_path / "link").symlink_to(path)
    assert "an input" in refusal(path, output, ["missing", tmp_path / "link"])
    assert refusal(path, output, found=[path]) is None


@each_output
def test_a_folder_and_a_missing_folder_are_refused(output, tmp_path):
    assert "a folder" in refusal(tmp_path, output) and "no folder" in refusal(tmp_path / "no/out", output)


@pytest.mark.parametrize(("output", "name"), [(MODEL, "cut.aeromon"), (REPORT, "cut.HTML")])
def test_a_file_that_is_named_as_ours_is_replaced_whatever_it_holds(output, name, tmp_path):
    (tmp_path / name).write_text("damaged")
    assert refusal(tmp_path / name, output) is None
