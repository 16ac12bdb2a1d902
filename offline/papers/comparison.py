"""Runs every method of a paper's comparison under both protocols, resuming after a kill."""

import logging
import shutil
import time
from dataclasses import asdict
from pathlib import Path

from platformdirs import user_cache_path

from ...stream.errors import InputError
from ..result_files import RESULTS, prepare_folder, save_json
from ..search.journal import claim_search, open_journal
from . import actuator, engine
from .budget import check_budget
from .ledger import Ledger
from .results import Comparison, Figure, Row, findings, share_right
from .study import PROTOCOLS, Method, Protocol, Study

log = logging.getLogger("aeromon")
STUDIES = {"actuator": actuator.study, "engine": engine.study}


def compare_paper(
    paper: str, seed: int = 0, budget: float = 1.0, out: Path | None = None, force: bool = False
) -> Comparison:
    """With no `out`, the work is kept in the user's cache until it is finished."""
    if paper not in STUDIES:
        raise InputError(f"{paper}: not one of the papers, {' and '.join(STUDIES)}")
    check_budget(budget)
    folder = out or user_cache_path("aeromon") / f"compare-{paper}-{seed}-{budget:g}"
    with open_journal(folder):
        study = STUDIES[paper](seed, budget, folder)
        prepare_folder(folder, {"comparison.json": RESULTS}, force=force)
        for name in study.searches:
            claim_search(folder / name, force)
        ledger = Ledger(folder, f"{paper} --seed {seed} --budget {budget:g}", force)
        if ledger.figures:
            log.info("resuming after %d figures", len(ledger.figures))
        log.info("simulating the runs")
        windows = {protocol: str(study.split(protocol)) for protocol in PROTOCOLS}
        rows = [_row(study, method, ledger) for method in study.methods]
        comparison = Comparison(paper, seed, budget, windows, rows, findings(rows), list(study.notes))
        save_json(asdict(comparison), folder / "comparison.json", force)
    if out is None:
        shutil.rmtree(folder, ignore_errors=True)
    return comparison


def _row(study: Study, method: Method, ledger: Ledger) -> Row:
    figures = {}
    for protocol in PROTOCOLS if method.train else ():
        key = f"{method.name} ({method.inputs}) {PROTOCOLS[protocol]}"
        if key not in ledger.figures:
            log.info("training %s", key)
            ledger.add(key, _measure(study, method, protocol))
        figures[protocol] = ledger.figures[key]
    return Row(method.name, method.inputs, method.published, method.champion, figures)


def _measure(study: Study, method: Method, protocol: Protocol) -> Figure:
    assert method.train
    split, began = study.split(protocol), time.process_time()
    trained = method.train(protocol, split.train, split.validation)
    answers, moving = trained.classify(split.test), None
    if study.moving and protocol == "unseen" and (chosen := study.moving(split.test)).any():
        moving = share_right(answers[chosen], split.test.select(chosen))
    return Figure(
        share_right(answers, split.test), moving, trained.note, round(time.process_time() - began, 1)
    )
