import json
from pathlib import Path

import pytest
from samples import cli, edit, rows, sensor_study, start, uci341_files

import studylock

torch = pytest.importorskip("torch")

CNN = """
  cnn:
    kind: cnn
    blocks: [{channels: 8, kernel: 5, pool: 2}, {channels: 8, kernel: 3}]
    learning_rate: 0.02
    batch_size: 8
    max_epochs: 30
    patience: 3
    reproduce: true
"""


def trained(name, models=CNN, files=None):
    study = sensor_study(Path(name, "study"), models, files)
    start(study, data=name)
    return study


def details(study):
    return [
        json.loads(each)
        for (each,) in rows(study, "SELECT details FROM folds WHERE execution = 1 ORDER BY fold")
    ]


def test_a_cnn_learns_repeats_exactly_and_validates_on_the_next_subject():
    study = trained("a")
    assert studylock.audit(study).passed  # with the reproduction gate, which compares every bit
    assert rows(study, "SELECT avg(correct::INT) FROM decisions")[0][0] > 0.8
    query = (
        "SELECT test_subjects, validation_subjects, training_subjects, normalisation_subjects FROM "
        "folds WHERE execution = 1 ORDER BY fold"
    )
    assert rows(study, query) == [
        (["1"], ["2"], ["3"], ["3"]),
        (["2"], ["3"], ["1"], ["1"]),
        (["3"], ["1"], ["2"], ["2"]),
    ]
    assert all(each["epochs"] == min(30, each["checkpoint"] + 3) for each in details(study))


@pytest.mark.parametrize("normalisation", ["global", "per_subject"])
def test_the_test_subjects_data_changes_no_trained_weight(normalisation):
    model = CNN.replace("reproduce: true", f"normalisation: {normalisation}").replace("30", "3")
    name = "RawData/acc_exp01_user01.txt"
    other = uci341_files() | {name: uci341_files(seed=9)[name]}
    before, after = details(trained("a", model)), details(trained("b", model, other))
    assert before[0]["weights_hash"] == after[0]["weights_hash"]
    assert before[1]["weights_hash"] != after[1]["weights_hash"]  # where subject 1 is trained on


def test_the_papers_network():
    from studylock.pipeline.models.trained.network import build_network
    from studylock.pipeline.study.workspace import Workspace
    from studylock.specs.folder import Folder

    network = build_network(Workspace.open(Folder.find("jev-har")).protocol.models["cnn"], 3, 6)
    convolutions = [
        tuple(each.weight.shape) for each in network if isinstance(each, torch.nn.Conv1d)
    ]
    assert convolutions == [(64, 3, 5), (128, 64, 5), (128, 128, 3)]
    assert sum(isinstance(each, torch.nn.MaxPool1d) for each in network) == 2
    assert network(torch.zeros(2, 3, 100)).shape == (2, 6)


SIZES = {"vocab_size": 384, "hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
TURNS = "{% for m in messages %}<{{ m.role }}>{{ m.content }}<extra_id_7>\n{% endfor %}"


def tiny_study(kind):
    """A study with a tiny model of random weights in its folder, with one token for each byte."""
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    tokenizer, heads = transformers.ByT5Tokenizer(), {"num_attention_heads": 1}
    if kind == "seq2seq":
        sizes = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 1}
        config = transformers.T5Config(vocab_size=384, decoder_start_token_id=0, **sizes)
        network = transformers.T5ForConditionalGeneration(config)
    elif kind == "mamba":
        network = transformers.MambaForCausalLM(transformers.MambaConfig(**SIZES))
    elif kind == "headless":
        network = transformers.LlamaModel(transformers.LlamaConfig(**SIZES, **heads))
    else:
        network = transformers.LlamaForCausalLM(transformers.LlamaConfig(**SIZES, **heads))
    if kind == "chat":
        tokenizer.chat_template = TURNS + "{% if add_generation_prompt %}<assistant>{% endif %}"
    study = sensor_study(
        Path("study"),
        "\n  tiny: {kind: local, model: tiny, representation: R1, max_input_tokens: 2000}\n",
    )
    edit(study / "protocol.yaml", "[WALKING, SITTING]", "[WALKING, SITTING, SIT_TO_LIE]")
    edit(study / "protocol.yaml", "per_label: 6", "per_label: 1")
    network.save_pretrained(study / "tiny")
    tokenizer.save_pretrained(study / "tiny")
    return study, network.eval(), tokenizer


@pytest.mark.parametrize("kind", ["seq2seq", "causal", "chat", "mamba"])
def test_a_local_models_probabilities_are_its_likelihoods(kind):
    study, network, tokenizer = tiny_study(kind)
    start(data="data")
    assert studylock.audit(study).passed
    query = (
        "SELECT request, probabilities, provenance FROM requests JOIN decisions USING (unit) LIMIT "
        "1"
    )
    [(request, probabilities, provenance)] = rows(study, query)
    prompt, scores = tokenizer.encode(json.loads(request)["prompt"]), []
    if kind == "chat":
        turn = f"<user>{json.loads(request)['prompt']}<extra_id_7>\n<assistant>"
        prompt = tokenizer.encode(turn, add_special_tokens=False)
    for label in probabilities:
        if network.config.is_encoder_decoder:
            inputs, targets = prompt, tokenizer.encode(label)
            size = len(targets)
        else:
            text = f"{label}<extra_id_7>" if kind == "chat" else f" {label}\n"
            answer = tokenizer.encode(text, add_special_tokens=False)
            inputs, targets, size = prompt + answer, [-100] * len(prompt) + answer, len(answer)
        scores.append(
            -network(input_ids=torch.tensor([inputs]), labels=torch.tensor([targets])).loss.item()
            * size
        )
    assert list(probabilities.values()) == pytest.approx(
        torch.tensor(scores).double().softmax(0).tolist(), rel=1e-3
    )
    assert provenance == "computed"


def test_a_prompt_past_the_limit_is_an_error_and_is_not_cut():
    study = tiny_study("seq2seq")[0]
    edit(study / "protocol.yaml", "max_input_tokens: 2000", "max_input_tokens: 100")
    studylock.freeze(study)
    result = cli("run", study, "--data", "data")
    assert (result.exit_code, "the limit is 100" in result.stderr) == (2, True)
    assert not list(study.rglob("journal.jsonl"))


def test_a_checkpoint_with_no_language_model_head_is_refused():
    studylock.freeze(tiny_study("headless")[0])
    result = cli("run", "study", "--data", "data")
    assert (result.exit_code, "no weights for lm_head.weight" in result.stderr) == (2, True)


def test_the_label_must_fit_the_models_positions_too():
    from studylock.pipeline.models.asked.likelihoods import LocalClient
    from studylock.pipeline.study.workspace import Workspace
    from studylock.specs.folder import Folder

    folder = Folder(tiny_study("causal")[0])
    edit(
        "study/tiny/config.json", '"max_position_embeddings": 2048', '"max_position_embeddings": 20'
    )
    client = LocalClient(Workspace.open(folder).protocol.models["tiny"], folder)
    client.check(json.dumps({"prompt": "x" * 15, "labels": ["a"]}).encode())
    with pytest.raises(studylock.InputError, match="less the longest label"):
        client.check(json.dumps({"prompt": "x" * 15, "labels": ["a", "a longer one"]}).encode())


def test_a_local_model_is_asked_about_some_banking_queries(real_data):
    tiny, _, _ = tiny_study("seq2seq")
    studylock.init("banking", from_study="banking77")
    (tiny / "tiny").rename("banking/tiny")
    protocol = Path("banking/protocol.yaml").read_text().partition("  jev:")[0]
    model = "{kind: local, model: tiny, representation: zero_shot, max_input_tokens: 4000}"
    Path("banking/protocol.yaml").write_text(f"{protocol}  tiny: {model}\n")
    edit("banking/protocol.yaml", "per_label: 10", "per_label: 1")
    studylock.amend("banking", "One small model, on one query of each intent")
    studylock.run("banking", data=real_data / "banking77")
    audit = studylock.audit("banking")
    assert (audit.passed, audit.decisions) == (True, {"computed": 77}), audit.findings
