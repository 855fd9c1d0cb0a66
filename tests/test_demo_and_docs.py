import re
import runpy
import shlex
from pathlib import Path

import pytest

import radlore as rl

ROOT = Path(__file__).parents[1]


def examples(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL))


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RADLORE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield folder, rl.demo(folder)


def test_the_demo_learns_more_than_size(demo):
    lung, neck = (model.validation.metrics for model in demo[1].values())
    assert lung["difference_from_volume"]["harrell_c"].low > 0
    assert neck["all_nodes"]["fusion_auc_minus"]["size"].low > 0
    assert list(neck["by_model"]) == ["pet-ct", "ct-oropharynx", "ct-larynx"]
    assert len(list(demo[0].glob("*/scores/dicom/*/*.dcm"))) == 8


def test_the_python_examples_run(demo, monkeypatch):
    monkeypatch.chdir(demo[0])
    exec(examples("docs/python.md", "python"), {})
    assert (demo[0] / "nodes/report.html").exists()


@pytest.mark.parametrize(("page", "folder"), [("tutorial-outcome.md", "lung"), ("tutorial-nodes.md", "neck")])
def test_a_tutorials_commands_run_and_make_the_files_that_it_names(page, folder, demo, radlore, monkeypatch):
    monkeypatch.chdir(demo[0] / folder)
    for command in examples(f"docs/{page}", "sh").split("\n"):
        if command:
            status, said = radlore(*shlex.split(command)[1:])
            assert status == 0, said
    named = re.findall(r"`((?:my-|mine\.|external/)\S+)`", (ROOT / "docs" / page).read_text(encoding="utf-8"))
    assert len(named) > 3 and [name for name in named if not any(Path().glob(name))] == []


def test_every_other_example_names_real_commands_and_options(radlore):
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for verb, rest in re.findall(r"\bradlore ((?:train )?[a-z]+)( .*)", examples(page, "(?:sh|text)")):
            status, usage = radlore(*verb.split(), "--help")
            assert status == 0 and set(re.findall(r" (--[a-z-]+)", rest)) <= set(re.findall(r"--[a-z-]+", usage))


def test_the_reference_pages_are_up_to_date():
    for name, page in runpy.run_path(str(ROOT / "docs/generate.py"))["PAGES"].items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == page()


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            text = (page.parent / (target or page.name)).read_text(encoding="utf-8")
            headings = {re.sub(r"[^\w-]", "", line.lower().replace(" ", "-")) for line in re.findall(r"#+ (.*)", text)}
            assert anchor in {"", *headings}, f"{page.name} links to {target}#{anchor}"
