import re
from pathlib import Path

import radlore as rl

ROOT = Path(__file__).parents[1]


def test_the_demo_learns_more_than_size_and_the_python_examples_run_in_its_folder(tmp_path, monkeypatch):
    lung, neck = (model.validation.metrics for model in rl.demo(tmp_path).values())
    assert lung["difference_from_volume"]["harrell_c"].low > 0
    assert neck["all_nodes"]["fusion_auc_minus"]["size"].low > 0
    assert list(neck["by_model"]) == ["pet-ct", "ct-oropharynx", "ct-larynx"]
    assert len(list(tmp_path.glob("*/scores/dicom/*/*.dcm"))) == 8

    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL)
    exec("\n".join(examples), {})
    assert (tmp_path / "nodes/report.html").exists()


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
