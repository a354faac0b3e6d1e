"""Drafting a study from a folder of logs."""

from pathlib import Path

from samples import (
    edit,
    refusal,
    rows,
    start,
    write,
)
from seeded import FIRST, FRAME, NEW, OURS

import studylock


def test_a_folder_is_drafted_by_its_paths():
    for (model, seed), frame in FRAME.groupby(["model", "seed"]):
        for dataset, part in ("news", frame[:40]), ("chat", frame[40:]):
            own = part[["id", "truth", "choice"]]
            write(f"results/{dataset}_{model}/seed_{seed + 41}/test.csv", own.to_csv(index=False))
            write(f"results/{dataset}_{model}/seed_{seed + 41}/config.json", '{"lr": 0.1}')
    Path("results/chat_new/seed_42/test.csv").rename("aside.csv")
    said = studylock.init("study", from_log="results")
    text = Path("study/protocol.yaml").read_text()
    assert 'path: "logs/results/{dataset}_new/seed_{run}/test.csv"\n    runs: 41..43' in text
    assert ("pairs: [[new, old]]" in text, "config.json" in said[-1]) == (True, True)
    studylock.freeze("study")
    assert "chat_new/seed_42/test.csv does not exist" in refusal("run", "study")
    write("study/logs/results/chat_new/seed_42/test.csv", Path("aside.csv").read_text())
    studylock.run("study")
    assert rows("study", "SELECT dataset, n FROM differences WHERE metric = 'accuracy'") == [
        ("chat", 20),
        ("news", 40),
    ]


def test_a_folder_of_folds_is_read_as_one_and_epochs_are_asked_about():
    for (seed, language), frame in NEW.groupby(["seed", "language"]):
        name = f"study/out/epoch{seed}/fold{['de', 'en', 'sw'].index(language)}.csv"
        write(name, frame[["id", "truth", "choice"]].to_csv(index=False))
    assert "FILL_IN runs: Are 0, 1, 2 repetitions" in " ".join(
        studylock.init("study", from_log="study/out")
    )
    edit("study/protocol.yaml", "FILL_IN", "[2]")
    start()
    query = "SELECT estimate, n FROM scores WHERE metric = 'accuracy' AND scope = 'benchmark'"
    assert (rows("study", query), Path("study/logs").exists()) == ([(OURS[2], 60)], False)


def test_a_folder_pools_only_whole_sets_of_folds():
    own = FIRST[["truth", "choice"]]
    for fold in range(3):
        write(f"r/oof_fold{fold}.csv", own[fold::3].to_csv(index=False))
    write("r/oof.csv", own.to_csv(index=False))
    assert "folds: 0..2" in " ".join(studylock.init("study", from_log="r"))
    start()
    assert {n for (n,) in rows("study", "SELECT n FROM scores WHERE metric = 'accuracy'")} == {60}
    write("r/oof_fold2.csv", own[2::3].assign(split="train").to_csv(index=False))
    assert "has no column 'split'" in refusal("init", "other", "--from-log", "r")
    Path("r/oof_fold1.csv").unlink()
    assert "none numbered 1" in refusal("init", "other", "--from-log", "r")
