"""The reading options as flags, and five languages from a raw file to a report."""

import json

import pytest

import ppl_topics as pt
from ppl_topics.cli.options import CorpusOptions
from ppl_topics.results.given_documents import known_counts

QUICK = ("--model", "plsa", "--start", "random", "-k", 2, "--max-steps", 20)
# The text, the words that its report must show, and those that it must not.
SAMPLES = {
    "french": (
        "L'économie de l’Europe ralentit et les prix montent.\nL'équipe a gagné le match.",
        "économie europe équipe match",
        "l'économie les le l",
    ),
    "turkish": (
        "İstanbul'da ekonomi ve fiyatlar için IŞIK var.\nTakım bu maçı kazandı.",
        "istanbul ışık ekonomi takım",
        "ve için bu istanbul'da",
    ),
    "arabic": (
        "ذهب الطالب إلى الْمَدْرَسَة في المدينة.\nفاز الفريـــق على الخصم في المباراة.",
        "المدرسة الطالب الفريق المباراة",
        "في على إلى",
    ),
    "japanese": (
        "政府は経済対策を決定しました。\n今朝は電車が遅れて会社に遅刻しました。",
        "経済 対策 電車 会社",
        "は を した しま",
    ),
    "chinese": ("政府发布了新的经济政策。\n这家餐厅的菜不好吃。", "经济 政策 餐厅 不", "的 了"),
}


@pytest.mark.parametrize("language", SAMPLES)
def test_two_commands_lead_from_a_raw_file_to_a_report(tmp_path, write, run_command, language):
    text, shown, dropped = SAMPLES[language]
    model, page = tmp_path / "model.npz", tmp_path / "report.html"
    flags = (*QUICK, "--language", language, "--out", model, "--json", "--words", 20)
    status, out, notes = run_command("fit", write("raw.txt", text), *flags)
    words = {word for topic in json.loads(out)["topics"] for word in topic["words"]}
    assert (status, set(shown.split()) - words, set(dropped.split()) & words) == (0, set(), set())
    assert "by stop_words" in notes
    assert run_command("report", model, "--out", page)[::2] == (0, f"saved {page}\n")
    written = page.read_text(encoding="utf-8")
    assert all(word in written or json.dumps(word) in written for word in shown.split())
    assert known_counts(pt.load(model), [text]).sum() == pt.load(model).word_totals.sum()


def test_the_flags_reach_the_reader_and_the_report(tmp_path, write, run_command):
    rows = "id,text\nquestion,Why?\na,The United States taxes\nb,tax on the cat and dog\n"
    table, about = write("a.csv", rows), write("about.csv", "id,year\nb,2000\na,1990\n")
    model, stop = tmp_path / "model.npz", write("stop.txt", "cat")
    flags = ("--skip-rows", 2, "--metadata", about, "--stem", "--phrase", "united states")
    lists = ("--extra-stop-words", stop, "--extra-stop-words", "dog,owl", "--keep-words", "on")
    status, _, notes = run_command("fit", table, *QUICK, *flags, *lists, "--out", model)
    assert status == 0
    assert "removed 2 words by extra_stop_words (2 tokens): cat, dog" in notes
    fit = pt.load(model)
    assert fit.vocabulary == ["on", "tax", "united_states"]
    assert fit.documents_frame()["year"].tolist() == [1990, 2000]
    assert "no coherence" not in run_command("report", model, "--out", tmp_path / "a.html")[2]
    assert known_counts(fit, ["taxing united states"]).toarray().tolist() == [[0, 1, 1]]
    assert known_counts(fit, [[(1, 2)]]).toarray().tolist() == [[0, 2, 0]]
    assert "not a file" in run_command("fit", table, "--extra-stop-words", "absent.txt")[2]


def test_a_model_can_be_saved_in_the_folder_of_its_texts(write, run_command):
    folder = write("texts/a.txt", "cat dog cat").parent
    write("texts/b.txt", "owl dog")
    for _ in range(2):
        assert run_command("fit", folder, *QUICK, "--out", folder / "model.npz")[0] == 0
    assert pt.load(folder / "model.npz").documents_frame().shape[0] == 2


def test_a_fit_goes_on_by_the_rules_that_it_began_with(tmp_path, write, run_command):
    path, model = write("a.txt", "cat &amp; dog\nowl"), tmp_path / "model.npz"
    assert run_command("fit", path, *QUICK, "--rules", 1, "--checkpoint", model)[0] == 0
    assert "amp" in CorpusOptions().continuing(model).read(path).vocabulary
    assert run_command("fit", path, *QUICK, "--checkpoint", model, "--resume")[0] == 0
