"""A language model as a link: a local one, and one on a server that each test starts on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch

import analysis
from analysis import InputError
from experiment import iterated
from experiment.iterated import train
from experiment.links import local_model
from experiment.links.chat_server import _number_in
from experiment.links.requests import Requests

KEY = "sk-a-secret-that-must-stay-one"
CHAIN = {"scenario": "signalling", "attributes": [3, 2], "learner": "language-model", "generations": 2}


def reader(messages):
    """Looks a word or a meaning up in the prompt, and says gaga for any other."""
    text = messages[1]["content"]
    words = dict(re.findall(r'^{(.*?)(?:, "success": \d)?, "word": "(\w+)"}$', text, re.MULTILINE))
    if heard := re.search(r'does "(\w+)" name', text):
        candidates = re.findall(r"^(\d+)\. {(.*)}$", text, re.MULTILINE)
        return next((number for number, meaning in candidates if words.get(meaning) == heard[1]), "1")
    return words.get(re.search(r'{(.*?)(, "success": 1)?, "word": "$', text)[1], "gaga")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.answer(request["messages"])
        if isinstance(reply, int):
            status, body = reply, {"error": {"message": f"No, {self.headers['Authorization']}"}}
        else:
            self.server.answered.append(request)
            message = {"role": "assistant"} | (reply if isinstance(reply, dict) else {"content": reply})
            status, body = 200, {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}
        self.server.keys.add(self.headers["Authorization"])
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *unused):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answer, server.answered, server.keys = reader, [], set()
        server.arguments = {"server": f"http://127.0.0.1:{server.server_port}/v1", "model": "mock"}
        monkeypatch.setenv("OPENAI_BASE_URL", server.arguments["server"])
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def run_on(server, out, arguments=None, **settings):
    return train(
        **CHAIN | {"report": False} | settings, learner_args=server.arguments | (arguments or {}), out=out
    )


def stored_requests(run):
    return [line for path in sorted(run.glob("links/*.jsonl")) for line in path.read_text().splitlines()]


def test_a_good_reader_passes_the_look_up_test_and_makes_the_counted_requests(tmp_path, server, capsys):
    flags = [f"--{name}={value}" for name, value in CHAIN.items()]
    iterated.main([*flags, "--learner-args", *(f"{k}={v}" for k, v in server.arguments.items()), "--dry-run"])
    assert "at most 28 requests" in capsys.readouterr().out and not server.answered
    run = run_on(server, tmp_path / "run")
    first = analysis.Run(run).generations.loc[1]
    assert first["look_up"] == 1 == first["lesson_recall"] == analysis.Run(run).scores["success"][0]
    assert 22 <= len(server.answered) == len(stored_requests(run)) <= 28
    assert server.keys == {f"Bearer {KEY}"}


def test_a_weak_reader_is_named(tmp_path, server):
    server.answer = lambda messages: "1" if "number" in messages[-1]["content"] else "hehe"
    with pytest.warns(UserWarning, match="gave only 0 of 4 words"):
        run = run_on(server, tmp_path / "run", report=True)
    assert "too weak to be read as a learner" in (run / "report.html").read_text()


@pytest.mark.parametrize(
    ("status", "message"), [(429, "limits the rate"), (500, "cannot answer"), (401, "another key")]
)
def test_a_failing_server_loses_nothing_and_is_asked_nothing_twice(tmp_path, server, status, message, capsys):
    whole = analysis.Run(run_on(server, tmp_path / "whole")).words()
    asked, server.answered = server.answered, []
    server.answer = lambda messages: status if len(server.answered) == 18 else reader(messages)
    with pytest.raises(InputError, match=message) as refusal:
        run_on(server, run := tmp_path / "run")
    server.answer = reader
    assert (
        analysis.Run(train(resume=True, out=run, report=True)).words().equals(whole)
        and server.answered == asked
    )
    texts = [
        str(refusal.value),
        *capsys.readouterr(),
        *(str(p.read_bytes()) for p in run.rglob("*") if p.is_file()),
    ]
    assert not any(KEY in text for text in texts)


def test_a_passing_rate_limit_is_waited_out(tmp_path, server):
    refusals = iter([429, 429, 503])
    server.answer = lambda messages: next(refusals, None) or reader(messages)
    assert analysis.Run(run_on(server, tmp_path / "run")).generations["look_up"][1] == 1


def test_a_dead_server_is_named(tmp_path, server, monkeypatch):
    monkeypatch.setattr("experiment.links.chat_server._RETRIES", 0)
    monkeypatch.setattr(Handler, "do_POST", lambda handler: None)  # which hangs up
    with pytest.raises(InputError, match=r"127\.0\.0\.1 does not answer"):
        run_on(server, tmp_path / "run")


def test_a_reply_that_is_no_word_is_asked_again_and_never_replaced(tmp_path, server):
    def answer(messages):
        meaning = messages[1]["content"].rpartition("\n")[2]
        if '"red"' in meaning and meaning.endswith('"word": "'):
            return {"refusal": "No."} if "circle" in meaning else f"<script>{KEY}"
        return reader(messages) if len(messages) > 2 else "Let me think."

    server.answer = answer
    with pytest.warns(UserWarning, match="too weak"):
        run = run_on(server, tmp_path / "run", {"listens": False}, generations=1, train_kinds=6, report=True)
    found = analysis.Run(run)
    assert found.words()["symbols"].map(len).tolist() == [0, 0, 2, 2, 2, 2]
    assert found.generations.loc[1, ["unanswered", "lesson_recall"]].tolist() == pytest.approx([2 / 6, 4 / 6])
    assert len(server.answered) == 2 * (1 + 3 + 4 * 2) and KEY not in "".join(stored_requests(run))


@pytest.mark.parametrize(
    "form", ["{}", " {}.\n", '{}"}}', '{{"colour": "red", "word": "{}"}}', 'It is "{}".', "**{}**"]
)
def test_a_word_is_read_in_the_forms_that_models_give_it(tmp_path, server, form):
    server.answer = lambda messages: form.format(reader(messages))
    run = run_on(server, tmp_path / "run", {"listens": False}, generations=1)
    assert analysis.Run(run).generations["lesson_recall"][1] == 1 and len(server.answered) == 4 + 6


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        ("3", 3),
        ('2. {"size": "5"}', 2),
        ("It is 4.", 4),
        ("1 or 2", None),
        ("7", None),
        ("", None),
        ("I cannot tell which of the 4 it names.", None),
        ("Not 4.", None),
    ],
)
def test_a_pick_is_one_number(reply, number):
    assert _number_in(6, reply) == number


def test_rounds_hide_the_current_line_and_keep_to_the_taught_meanings(tmp_path, server):
    run = run_on(server, tmp_path / "run", {"rounds": 2, "listens": False}, generations=1)
    texts = [request["messages"][1]["content"] for request in server.answered]
    turns = [text for text in texts[:-6] if "Complete" in text and '"success"' in text]
    assert 8 < len(turns) <= 2 * 2 * 4
    assert all(text.count(text.rpartition("\n")[2].partition(', "success"')[0]) == 1 for text in turns)
    untaught = analysis.Run(run).kinds[analysis.Run(run).words()["status"] != "seen"]
    assert not any(json.dumps(each)[1:-1] in "".join(texts[:-6]) for each in untaught.to_dict("records"))
    assert analysis.Run(run).words()["word"].eq("gaga").all()  # which this reader says for a hidden line
    assert 0 <= analysis.Run(run).generations["round_success"][1] < 0.7


def test_a_run_keeps_the_users_prompt(tmp_path, server):
    (prompt := tmp_path / "prompt.toml").write_text('system = "Be brief. A word has $form."')
    run = run_on(server, tmp_path / "run", {"prompt": str(prompt)}, generations=1)
    prompt.unlink()
    train(resume=True, out=run, generations=2)
    assert {request["messages"][0]["content"][:28] for request in server.answered} == {
        "Be brief. A word has exactly"
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"api_key": KEY}, "No link takes the argument 'api_key'"),
        ({"server": f"http://me:{KEY}@127.0.0.1/v1"}, "without a password"),
        ({"prompt": {"line": "$meaning"}}, r"must have \$meaning, \$word"),
        ({"prompt": {"line": "$meaning: $word"}}, "must be followed by a mark"),
        ({"request": {"stream": True}}, "sets the request's stream itself"),
    ],
)
def test_bad_arguments_are_refused_before_any_request(tmp_path, server, arguments, message):
    with pytest.raises(InputError, match=message) as refusal:
        run_on(server, tmp_path / "run", arguments)
    assert not (tmp_path / "run").exists() and not server.keys and KEY not in str(refusal.value)


def test_the_key_is_held_back_from_a_host_that_only_the_settings_name(tmp_path, server, monkeypatch):
    monkeypatch.setattr("experiment.links.chat_server._KEEPERS", ())
    run_on(server, tmp_path / "confirmed", generations=1)
    assert server.keys.pop() == f"Bearer {KEY}"
    monkeypatch.setenv("OPENAI_BASE_URL", server.arguments["server"] + "/other")
    run_on(server, tmp_path / "named", generations=1)
    assert server.keys == {"Bearer none"}


def test_a_line_that_a_kill_cut_short_is_asked_again(tmp_path):
    Requests(path := tmp_path / "requests.jsonl").reply({"n": 1}, lambda: "one")
    path.write_bytes(path.read_bytes() + b'{"request": {"n": 2}, "rep')
    assert Requests(path).reply({"n": 2}, lambda: "two") == "two"
    assert [Requests(path).reply({"n": n}, None) for n in (1, 2)] == ["one", "two"]


@pytest.mark.filterwarnings("ignore:The model gave only")
@pytest.mark.parametrize(
    "game", [{}, {"variable_length": True, "vocabulary": 9, "language_args": {"symbols": "letters"}}]
)
def test_a_local_model_says_words_of_the_game_and_is_asked_nothing_twice(tmp_path, monkeypatch, game):
    settings = (
        CHAIN | game | {"learner_args": {"model": "distilbert/distilgpt2"}, "generations": 1, "report": False}
    )
    run = train(**settings, out=tmp_path / "run")
    words, first = analysis.Run(run).words(), analysis.Run(run).generations.loc[1]
    assert first["unanswered"] == 0 and first["language_score"] > 0.2  # Chance is about 0.03 and 0.12.

    reader = local_model._reader("distilbert/distilgpt2", "cpu")
    request = json.loads(stored_requests(run)[-1])
    text = (
        "".join(f"{each['content']}\n" for each in request["request"]["messages"])
        + request["request"]["opening"]
    )
    start = len(reader._tokenizer(text)["input_ids"])
    for ending, stored in zip(request["request"]["endings"], request["reply"], strict=True):
        tokens = reader._tokenizer(text + ending)["input_ids"]
        with torch.no_grad():
            plain = local_model._total(
                reader._model(torch.tensor([tokens])).logits[0, start - 1 : -1], tokens[start:]
            )
        assert stored == pytest.approx(plain, abs=1e-3)
    assert reader._packs or len(request["reply"]) == 1

    monkeypatch.setattr(local_model, "_reader", None)
    (
        (run / "summary.json").unlink(),
        (run / "checksums.json").unlink(),
        (run / "checkpoints/generation-001.safetensors").unlink(),
    )
    assert analysis.Run(train(resume=True, out=run)).words().equals(words)


@pytest.mark.filterwarnings("ignore:The model gave only")
@pytest.mark.parametrize(
    "refusal", ['I am sorry, I only know words such as "abc".', 'Not "abc".', "Unknown."]
)
def test_a_refusal_in_plain_text_is_no_word(tmp_path, server, refusal):
    server.answer = lambda messages: (
        refusal if '"red"' in messages[1]["content"].rpartition("\n")[2] else "abc"
    )
    game = {
        "vocabulary": 27,
        "message_length": 8,
        "variable_length": True,
        "language_args": {"symbols": "letters"},
    }
    run = run_on(server, tmp_path / "run", {"listens": False}, generations=1, **game)
    assert analysis.Run(run).generations["unanswered"][1] == pytest.approx(2 / 6)


def test_a_server_may_come_back_at_another_address(tmp_path, server):
    run = run_on(server, tmp_path / "run", generations=1)
    moved = server.arguments | {"server": server.arguments["server"] + "/"}
    assert len(analysis.Run(train(resume=True, out=run, generations=2, learner_args=moved)).generations) == 2
    with pytest.raises(InputError, match="Cannot resume with other settings"):
        train(resume=True, out=run, learner_args=moved | {"model": "another"})
