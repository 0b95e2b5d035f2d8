"""The grammar of formulas runs no code. It expands as formulaic does, as saved models expect."""

import json
import random
import sys
from contextlib import contextmanager, suppress

import formulaic
import numpy as np
import pandas as pd
import pytest
from formulaic.parser.types import Factor, Term

import ppl_topics as pt
from ppl_topics.corpus.archive import read_archive, write_archive
from ppl_topics.corpus.design import Design
from ppl_topics.corpus.formulas import read_formula
from ppl_topics.corpus.formulas.columns import Coded, multiplied_out

RNG, ROWS = np.random.default_rng(0), 200
FRAME = pd.DataFrame(
    {name: RNG.choice(list(levels), ROWS) for name, levels in {"f": "ab", "g": "pqr"}.items()}
    | {name: RNG.uniform(1, 9, ROWS) for name in ("x", "y.z", "my age")}
)
ATTACKS = [
    "center(open('mark','w')) ~ f",
    "f + bs(x, df=open('mark','w'))",
    "{open('mark','w')} ~ f",
    "f | center(open('mark','w')) ~ x",
    "[center(open('mark','w')) ~ f]",
    "C(f, __import__('this'))",
    "(f + x) ** open('mark','w')",
]
SIGNS = (
    "f g x y.z 0 1 2 .5 1e999 01 True lambda for in if else import . , ; = := ~ | + - * / : ^ ** "
    "%in% % // < == ( ( ) ) [ ] { } ' \" ` \\ # @ C( I( log( s( bs( center( scale( poly( np.exp( "
    "Treatment( df= reference= open( exec( eval( __import__( 'a' 'mark' 'w' f'{x}' é 年 "
    "`open('mark','w')` open('mark','w') x.__class__"
)
PIECES = [*SIGNS.split(), "`my age`", " ", "\n", "\0"]


@pytest.fixture(scope="module")
def audited():
    """Gives a context that fails if anything in it compiles, runs, imports or opens."""
    logs = []

    def hook(event, arguments):
        if logs and event in ("exec", "compile", "import", "open"):
            logs[-1].append((event, arguments))

    @contextmanager
    def watch():
        logs.append([])
        try:
            yield
        finally:
            assert logs.pop() == []

    sys.addaudithook(hook)
    return watch


def random_expression(rng, depth):
    if not depth:
        return rng.choice(["x", "y.z", "`my age`", "2", "1.50", "1e1", "1_0"])
    first, second = (random_expression(rng, rng.randrange(depth)) for _ in range(2))
    sign = rng.choice(["+", "-", "*", "/", "//", "%", "**"])
    forms = f"{first}{sign}{second}", f"({first}) {sign} ({second})", f"-{first}"
    return rng.choice([*forms, f"({first}<={second})", f"np.log({first})", f"abs( {first} )"])


def random_formula(rng, depth, factors):
    if not depth:
        return rng.choice(factors)
    first, second = (random_formula(rng, rng.randrange(depth), factors) for _ in range(2))
    sign = rng.choice(["+", "+", "*", ":", ":", "/", "%in%"])
    forms = f"{first} {sign} {second}", f"({first}){sign}({second})", f"({first} + {second})**2"
    return rng.choice(forms)


def random_formulas(seed, count, with_calls):
    rng = random.Random(seed)
    for _ in range(count):
        factors = ["f", "g", "x", "h"]
        if with_calls:
            factors = ["f", "`my age`", 'C(g, Treatment(reference="q"))', "bs(y.z,df = 4,)"]
            factors += [f"I(x+{random_expression(rng, 3)})", f"{{x*{random_expression(rng, 2)}}}"]
        start, end = rng.choice(["", "", "0 + ", "~", "-1 + "]), rng.choice(["", " - f:g", "+0"])
        yield start + random_formula(rng, 3, factors) + end


def use(formula):
    with suppress(pt.InputError):
        pt.DMR(3, formula)
        design = Design.learn(formula, FRAME, ROWS, standardise=True)
        return Design.from_json(design.to_json()).matrix(FRAME, ROWS)


def test_no_text_causes_code_to_run(audited, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, valid = random.Random(0), list(random_formulas(0, 150, with_calls=True))
    texts = ["".join(rng.choices(PIECES, k=rng.randint(1, 9))) for _ in range(3000)]
    for text in rng.choices([*valid, *ATTACKS * 20], k=1500):
        place = rng.randrange(len(text))
        texts.append(text[:place] + rng.choice(PIECES) + text[place + rng.randrange(3) :])
    assert use("f + s(x) + cr(y.z, 3)") is not None  # the libraries load before the audit
    use("f + I(f)")
    with audited():
        used = sum(use(text) is not None for text in [*ATTACKS, *valid, *texts])
    assert used > 100
    assert not list(tmp_path.iterdir())


def test_the_audit_sees_what_formulaic_does(audited):
    with pytest.raises(AssertionError, match="compile"), audited():
        formulaic.Formula("log(x)")


@pytest.mark.parametrize("attack", ATTACKS[:3])
def test_a_saved_model_runs_no_code(attack, tmp_path, monkeypatch, run_command):
    monkeypatch.chdir(tmp_path)
    saved = __file__.replace("corpus/test_formula_grammar.py", "released/version-2")
    version, header, arrays = read_archive(f"{saved}/model-dmr.npz", "model", 2)
    fields = header["model"]["fields"]
    fields["coding"] = json.dumps(json.loads(fields["coding"]) | {"formula": attack})
    fields["formula"] = attack
    write_archive("model.npz", "model", version, header, arrays)

    with pytest.raises(pt.InputError, match="formula"):
        pt.load("model.npz")
    with pytest.raises(pt.InputError, match="formula"):
        pt.effects(pt.load(f"{saved}/model-dmr.npz"), attack)
    assert run_command("topics", "model.npz")[0] == 2
    assert [path.name for path in tmp_path.iterdir()] == ["model.npz"]


@pytest.mark.parametrize(
    "formula",
    ["(" * 900 + "x" + ")" * 900, "I(x" + "+x" * 900 + ")", "(a+b+c+d+e+f+g+h+i+j+k)**99999"],
    ids=["nested", "long", "many terms"],
)
def test_a_formula_that_is_too_large_is_refused(formula):
    with pytest.raises(pt.InputError, match="formula"):
        read_formula(formula)


def test_terms_have_formulaics_order_and_spelling():
    """Saved models know their factors and their coefficients by place."""
    for text in random_formulas(1, 300, with_calls=True):
        terms = formulaic.Formula(text)
        expected = [tuple(one.expr for one in term.factors if one.expr != "1") for term in terms]
        assert list(read_formula(text).terms) == expected, text


def test_columns_have_formulaics_order_and_names():
    frame = FRAME.assign(h=RNG.choice(list("uvw"), ROWS))
    coded = {"x": Coded({"x": frame.x.to_numpy()}, False)}
    for name in "fgh":
        levels = {f"{name}[{level}]": frame[name] == level for level in sorted(set(frame[name]))}
        coded[name] = Coded(levels, True)
    for text in random_formulas(2, 120, with_calls=False):
        with suppress(pt.InputError):  # it has no terms
            terms = read_formula(text).terms
        named = [[Factor(name, eval_method="lookup") for name in term] for term in terms]
        theirs = [Term(factors or [Factor("1", eval_method="literal")]) for factors in named]
        expected = formulaic.SimpleFormula(theirs).get_model_matrix(frame)
        names, _, values = zip(*multiplied_out(terms, coded, ROWS), strict=True)
        assert list(names) == [name.replace("[T.", "[") for name in expected], text
        np.testing.assert_allclose(np.column_stack(values), expected)
