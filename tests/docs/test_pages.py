"""The README and each page of docs/ do what they show."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.workers import WorkerProcess

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.M | re.S)


def blocks(page, language):
    return [body for found, body in BLOCK.findall(page.read_text()) if found == language]


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


@pytest.fixture(scope="module")
def served_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("docs-home")
    with WorkerProcess(PASSDOWN_HOME=home):
        yield home


@pytest.fixture
def run(tmp_path, served_home):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PASSDOWN_HOME": str(served_home), "PATH": path}

    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=180
        )
        assert done.returncode == 0, f"{done.stdout[-2_000:]}\n{done.stderr}"

    return run


@pytest.mark.parametrize("page", pages_with("python"))
def test_its_python_runs(page, run):
    run(sys.executable, "-c", "\n".join(blocks(page, "python")))


@pytest.mark.parametrize("page", pages_with("console"))
def test_its_commands_succeed(page, run):
    commands = re.findall(r"^\$ ((?:.*\\\n)*.*)", "".join(blocks(page, "console")), re.M)
    run("bash", "-euxo", "pipefail", "-c", "\n".join(commands))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text()))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_readmes_excerpt_is_from_a_real_handoff():
    command = [
        sys.executable,
        "-m",
        "passdown_worker",
        "migrate",
        "examples/session.json",
        "--budget",
        "1500",
    ]
    document = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    (excerpt,) = blocks(PAGES[0], "markdown")
    assert [line for line in excerpt.splitlines() if line not in document] == []
