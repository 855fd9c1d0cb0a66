import pytest

import radlore as rl
from radlore.io.settings_files import to_toml
from radlore.models.deep_profiler.settings import PRESETS as OUTCOME
from radlore.models.nodes.settings import PRESETS as NODES
from radlore.radiomics.presets import PRESETS as FEATURES

PRESETS = {"outcome": OUTCOME, "nodes": NODES, "features": FEATURES}


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in PRESETS for name in PRESETS[kind]])
def test_a_printed_preset_reads_back_as_itself(kind, name, tmp_path):
    (tmp_path / "s.toml").write_bytes(to_toml(rl.preset(kind, name)).replace("\n", "\r\n").encode("utf-8-sig"))
    assert rl.preset(kind, str(tmp_path / "s.toml")) == PRESETS[kind][name]


def test_a_file_changes_only_what_it_names(tmp_path):
    (tmp_path / "s.toml").write_text("[training]\nepochs = 3\n")
    settings = rl.preset("outcome", str(tmp_path / "s.toml"))
    assert (settings.training.epochs, settings.training.batch_size, settings.patch) == (3, 16, OUTCOME["default"].patch)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[training]\nepoch = 3", "training.epoch is not a setting"),
        ("[training]\nepochs = 0", "training.epochs is 0"),
        ("[patch]\nshape = [16, 16, 16]", "needs 24 voxels"),
        ("epochs: 3", "line 1"),
    ],
)
def test_a_mistake_is_refused_by_name(text, message, tmp_path):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(rl.DataError, match=message):
        rl.preset("nodes", str(tmp_path / "s.toml"))


def test_the_paper_preset_holds_the_published_values():
    paper = rl.preset("outcome", "paper")
    training = paper.training
    assert (training.learning_rate, training.weight_decay, training.batch_size) == (1e-5, 1e-4, 0)
    assert (paper.cox_weight, paper.feature_weights, paper.cox_per_event) == (1, (1,), False)
    assert (paper.patch.shape, paper.patch.spacing_mm) == ((64, 64, 32), (1.17, 1.17, 3))
    assert (paper.channels, paper.patch) == (OUTCOME["default"].channels, OUTCOME["default"].patch)


def test_the_filter_that_a_printed_preset_suggests_can_be_switched_on(tmp_path):
    head, marker, example = to_toml(rl.preset("features")).partition("# [[filters]]")
    (tmp_path / "s.toml").write_text(head + (marker + example).replace("# ", ""))
    assert [each.label for each in rl.preset("features", str(tmp_path / "s.toml")).filters] == ["log_1.5mm"]


def test_a_models_settings_without_filters_do_not_get_the_defaults_back(tmp_path):
    settings = rl.preset("outcome").changed(features={"filters": []})
    (tmp_path / "s.toml").write_text(to_toml(settings))
    assert rl.preset("outcome", str(tmp_path / "s.toml")) == settings
