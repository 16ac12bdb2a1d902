"""The project as a whole: its documents, and installs outside the checkout."""

import json
import re
import shutil
import site
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from aeromon.stream.csv_writer import write_csv
from aeromon.stream.simulators.scenario import Fault, simulate

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ("kernels", "stream", "edge", "offline", "bench")


def test_every_link_in_the_documents_leads_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target in re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_installed_outside_the_checkout_it_replays_a_log(way, tmp_path):
    source, venv = tmp_path / "source", tmp_path / "venv"
    for name in (*FOLDERS, "pyproject.toml", "README.md"):
        if name in FOLDERS:
            shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, source)
    pip = (sys.executable, "-m", "pip")
    if way == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
    else:
        for words in ("init", "add .", "-c user.name=test -c user.email=test@localhost commit -m test"):
            run("git", *words.split(), cwd=source)
        package = f"git+{source.as_uri()}"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(*pip, "--python", venv / "bin/python", "install", "--no-deps", package)
    shutil.rmtree(source)
    # The dependencies are borrowed. A folder named in a .pth file has its own .pth files left unread,
    # so the checkout's editable install stays out of reach.
    borrowed = [path for path in (*site.getsitepackages(), *sys.path) if path.endswith("site-packages")]
    libraries = Path(sysconfig.get_path("purelib", vars={"base": venv}))
    (libraries / "borrowed.pth").write_text("\n".join(borrowed))
    write_csv(simulate("engine", 20, 1, [Fault("open", 12, channel="p3")]).block, tmp_path / "run.csv")
    flight = json.loads(run(venv / "bin/aeromon", "replay", "run.csv", "--json", cwd=tmp_path))
    assert [(alarm["channel"], alarm["fault"]) for alarm in flight["alarms"]] == [("p3", "open")]
    assert len(list(libraries.glob("aeromon/kernels/*.cu*"))) == len(list(ROOT.glob("kernels/*.cu*"))) > 0
    assert len(list(libraries.glob("aeromon/**/*.py"))) == sum(
        len(list((ROOT / f).rglob("*.py"))) for f in FOLDERS
    )
