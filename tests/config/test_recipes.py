import pytest

from kilohertz import InputError, load_recipe
from kilohertz.config.documents import parse_assignment, to_yaml
from kilohertz.config.site import load_site
from kilohertz.workflows.recipes import CONF, bundled_recipes


@pytest.mark.parametrize("name", bundled_recipes())
def test_a_bundled_recipe_survives_being_written_out(name, tmp_path):
    recipe = load_recipe(name)
    (tmp_path / "copy.yaml").write_text(to_yaml(recipe.model_dump(mode="json")))
    assert load_recipe(tmp_path / "copy.yaml") == recipe


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("postmerger/full", (413_000, 88_000, 89_000)),
        ("postmerger/paper", (413_000, 88_000, 89_000)),
        ("supernova/paper", (5795, 644, 2759)),
    ],
)
def test_splits_have_the_papers_sizes(name, rows):
    assert tuple(load_recipe(name).dataset.rows.values()) == rows


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("training.epoch", 3, "training.epoch: unknown key; the nearest valid key is 'epochs'"),
        ("Trainig.epochs", 3, "Trainig: unknown key; the nearest valid key is 'training'"),
        ("model.chanels", 8, "model.chanels: unknown key; the nearest valid key is 'channels'"),
        ("training.epochs", 0, "training.epochs: input should be greater than or equal to 1, not 0"),
        ("training.epochs", True, "training.epochs: true is not a valid value"),
        ("training.learning_rate", float("nan"), "training.learning_rate: input should be a finite number"),
        ("training.optimizer", "lion", "training.optimizer: input should be 'sgd'"),
        ("signals.snr", [20, 5], "signals.snr: .* from low to high"),
        ("signals.f_peak_hz", [2000, 9000], "f_peak_hz must lie within"),
        ("conditioning.band_hz", [1000, 9000], "band_hz must be a band below half"),
        ("conditioning.window.samples", 1000, "conditioning.window: must be"),
        ("ensemble.seeds", [1, 1], "ensemble.seeds: a seed is repeated"),
        ("dataset.train_rows", 10**12, "dataset.train_rows: input should be less than"),
        ("dataset.spacing_s", 0.01, "dataset.spacing_s: must be at least one window"),
        ("features.kind", "spectrogram", "features.kind: must be baseband"),
        ("noise.source", "real", "list the strain files"),
        ("noise.files", ["a.hdf5"], "set noise.source to real"),
        ("task", "os:getcwd", "task: must be"),
    ],
)
def test_a_mistake_is_refused_with_its_path(path, value, message):
    with pytest.raises(InputError, match=message):
        load_recipe("postmerger/quick", {path: value})


def test_momentum_is_refused_where_the_optimizer_has_none():
    with pytest.raises(InputError, match="adagrad has no momentum"):
        load_recipe("supernova/quick", {"training.optimizer": "Adagrad", "training.momentum": 0.2})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must hold YAML"),
        ("seed: 1\nseed: 2\n", "line 2: found duplicate key"),
        ("training:\n\tepochs: 1\n", "line 2"),
        ("extends: mine.yaml\n", "extends itself"),
        ("extends: postmerger/quik\n", "the nearest is postmerger/quick"),
        ("task: !!python/name:os.system\n", "line 1"),
        ("a: " + "[" * 5000, "is not YAML"),
    ],
)
def test_a_broken_file_is_refused_in_one_line(text, message, tmp_path):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=message) as refusal:
        load_recipe(tmp_path / "mine.yaml")
    assert "\n" not in str(refusal.value)


def test_a_file_saved_on_windows_extends_a_bundled_recipe(tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "extends: supernova/full\r\ntraining:\r\n  learning_rate: 1e-3\r\n", "utf-8-sig"
    )
    assert load_recipe(tmp_path / "mine.yaml") == load_recipe(
        "supernova/full", {"training.learning_rate": 0.001}
    )


BILLION = "a0: &a0 [0]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 10}]\n" for n in range(1, 10))


@pytest.mark.parametrize("text", [BILLION, "loop: &loop {again: *loop}", "deep: " + "[" * 50 + "]" * 50])
def test_yaml_that_expands_or_nests_without_measure_is_refused(text, tmp_path):
    (tmp_path / "mine.yaml").write_text(f"extends: postmerger/quick\n{text}")
    with pytest.raises(InputError, match="is past the limit of 20 levels or 500,000 values"):
        load_recipe(tmp_path / "mine.yaml")


def test_set_takes_yaml_values():
    assert parse_assignment("ensemble.seeds=[3, 4]") == ("ensemble.seeds", [3, 4])
    with pytest.raises(InputError, match=r"key\.path=value"):
        parse_assignment("training.epochs")


def test_options_override_the_site_file_and_paths_become_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    site = load_site(CONF / "sites/local.yaml", "out dir", 1)
    assert (site.output, site.cpus) == (tmp_path / "out dir", 1)
    assert load_site(output="S3://bucket//runs/").output / "a" == "s3://bucket/runs/a"
    assert load_site(output=(tmp_path / "out dir").as_uri()).output == site.output
    with pytest.raises(InputError, match="neither a path nor s3"):
        load_site(output="ftp://host/runs")


def test_keywords_take_any_letter_case_and_a_no_break_space_is_named(tmp_path):
    shouted = {"training.schedule": "Cosine", "noise.source": "SYNTHETIC", "features.kind": "Baseband"}
    assert load_recipe("postmerger/quick", shouted) == load_recipe("postmerger/quick")
    (tmp_path / "site.yaml").write_text("cpus: 1\noutput:\N{NO-BREAK SPACE}results\n")
    with pytest.raises(InputError, match="line 2: replace the no-break space"):
        load_site(tmp_path / "site.yaml")
