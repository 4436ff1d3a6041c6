"""Which models load, and what a download asks for. The models are tiny, and made here."""

import hashlib
import json
import os
import re
import subprocess
import sys

import pytest
from pytest_httpserver import HTTPServer

from judgefetch._citations.checkers.choice import choose_checker
from judgefetch._citations.checkers.local import DEFAULT_MODEL, DEFAULT_REVISION, load
from judgefetch_allowlist.reasons import InputError

CLAIM = "The ferry sails on Mondays."
GERMAN = "Die Fähre nach Skarn fährt jeden Montag."
NLI = ("entailment", "neutral", "contradiction")


@pytest.fixture
def make_model(tmp_path):
    """Make a folder with a classifier that always gives one of its labels."""
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")

    def make_model(labels=NLI, gives="entailment", name="tiny"):
        folder = tmp_path / name
        words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abcdefghij[]", "sep"]
        vocabulary = {word: number for number, word in enumerate(words)}
        transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
        config = transformers.BertConfig(
            vocab_size=len(words),
            hidden_size=8,
            intermediate_size=8,
            num_attention_heads=1,
            num_hidden_layers=1,
            max_position_embeddings=64,
            id2label=dict(enumerate(labels)),
        )
        model = transformers.BertForSequenceClassification(config)
        model.classifier.bias.data = torch.tensor([9.0 * (label == gives) for label in labels])
        model.save_pretrained(folder)
        return folder

    return make_model


@pytest.mark.parametrize(
    ("labels", "gives", "verdict"),
    [
        (NLI, "entailment", "supported"),
        (("CONTRADICTION", "NEUTRAL", "ENTAILMENT"), "ENTAILMENT", "supported"),
        (("neutral", "contradiction", "entailment"), "contradiction", "contradicted"),
        (("SUPPORTS", "REFUTES", "NOT ENOUGH INFO"), "NOT ENOUGH INFO", "undecided"),
        (("not_entailment", "entailment"), "entailment", "supported"),
        (("not_entailment", "entailment"), "not_entailment", "undecided"),
    ],
)
def test_labels_are_read_in_any_order(make_model, question, labels, gives, verdict):
    checker = load(str(make_model(labels, gives)))
    batch = [question(CLAIM, CLAIM), question(CLAIM, f"{CLAIM} It is blue.")]
    assert [assessment.verdict for assessment in checker.check(batch)] == [verdict] * 2


def test_a_folder_loads_once_and_is_named_by_its_contents(make_model):
    checker = load(str(make_model(name="one/tiny")))
    other = load(str(make_model(name="other/tiny", gives="neutral")))
    assert load("one/tiny") is checker
    assert re.fullmatch("tiny@[0-9a-f]{12}", checker.name)
    assert other.name != checker.name


def test_a_model_is_given_no_more_than_it_can_read(make_model, question):
    [assessment] = load(str(make_model())).check([question(CLAIM * 12, CLAIM)])
    assert assessment.reason == "too_long"


def test_a_page_cannot_write_the_token_that_ends_it(make_model, question):
    """As text each of these is three tokens, which is too many. As a separator it would be one."""
    [assessment] = load(str(make_model())).check([question(CLAIM, "ferry" + " [SEP]" * 25)])
    assert assessment.reason == "too_long"


@pytest.mark.parametrize(
    ("card", "verdict"),
    [
        ("No metadata.", "undecided"),
        ("---\nlanguage: en\n---\n", "undecided"),
        ("---\nlanguage: [multilingual, fr]\n---\n", "undecided"),
        ("---\nlanguage: [en, de]\n---\n", "supported"),
        ("---\nlanguage: multilingual\n---\n", "supported"),
    ],
)
def test_the_model_card_says_which_languages_it_knows(make_model, question, card, verdict):
    folder = make_model()
    (folder / "README.md").write_text(card)
    assert load(str(folder)).check([question(GERMAN, GERMAN)])[0].verdict == verdict


def with_a_pickle(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")


def with_cut_weights(folder):
    os.truncate(folder / "model.safetensors", 100)


def with_no_classifier(folder):
    from safetensors.torch import load_file, save_file

    weights = load_file(folder / "model.safetensors")
    del weights["classifier.weight"]
    save_file({name: each.clone() for name, each in weights.items()}, folder / "model.safetensors")


def with_no_tokenizer(folder):
    (folder / "tokenizer.json").unlink()


def with_other_labels(folder):
    change_config(folder, id2label={0: "negative", 1: "neutral", 2: "positive"})


def with_code(folder):
    (folder / "own.py").write_text("open('ran', 'w')")
    change_config(folder, model_type="own", auto_map={"AutoConfig": "own.Config"})


def change_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (with_a_pickle, "no model.safetensors"),
        (with_cut_weights, "header"),
        (with_no_classifier, "lack classifier.weight"),
        (with_no_tokenizer, "no tokenizer.json"),
        (with_other_labels, "its labels are"),
        (with_code, "custom code"),
    ],
)
def test_a_model_that_cannot_be_trusted_to_work_is_refused(make_model, tmp_path, spoil, cause):
    folder = make_model()
    spoil(folder)
    with pytest.raises(InputError, match=f"cannot be loaded: .*{cause}.*--checker none"):
        load(str(folder))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["./absent", "/absent/model", "~absent/model"])
def test_a_missing_folder_is_not_looked_for_on_the_hub(name):
    pytest.importorskip("huggingface_hub")
    with pytest.raises(InputError, match="no such folder"):
        load(name)


@pytest.fixture
def httpserver():
    with HTTPServer("127.0.0.1") as server:
        yield server


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def test_torch_is_not_imported_until_a_model_is_loaded():
    code = "import sys, judgefetch._citations.checkers.local; print(*sys.modules)"
    assert not {"torch", "transformers", "huggingface_hub"} & set(run_python(code).stdout.split())


def test_the_default_is_downloaded_once_at_its_revision_and_as_data_only(
    make_model, httpserver, tmp_path
):
    files = {path.name: path.read_bytes() for path in make_model().iterdir()}
    files["README.md"] = b"A model."
    wanted = set(files)
    files |= {"pytorch_model.bin": b"a pickle", "modeling.py": b"code"}
    listing = []
    for name, body in files.items():
        digest = hashlib.sha1(body).hexdigest()
        listing.append({"type": "file", "path": name, "size": len(body), "oid": digest})
        headers = {"ETag": f'"{digest}"', "X-Repo-Commit": DEFAULT_REVISION}
        address = f"/{DEFAULT_MODEL}/resolve/{DEFAULT_REVISION}/{name}"
        httpserver.expect_request(address).respond_with_data(body, headers=headers)
    tree = f"/api/models/{DEFAULT_MODEL}/tree/{DEFAULT_REVISION}"
    httpserver.expect_request(tree).respond_with_json(listing)

    code = "from judgefetch._citations.checkers.local import load; print(load().name)"
    hub = {"HF_ENDPOINT": f"http://127.0.0.1:{httpserver.port}", "HF_HOME": str(tmp_path / "hub")}
    first = run_python(code, **hub)
    requests = [request for request, _ in httpserver.log]
    assert "100%" in first.stderr
    assert {each.path.rpartition("/")[2] for each in requests} == {*wanted, DEFAULT_REVISION}
    assert not any("torch" in each.headers["User-Agent"] for each in requests)

    second = run_python(code, **hub)
    assert (second.stdout, second.stderr) == (first.stdout, "")
    assert len(httpserver.log) == len(requests)


@pytest.mark.real_checker
def test_torch_and_transformers_alone_are_not_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "py3langid", None)
    assert choose_checker(None) is None
