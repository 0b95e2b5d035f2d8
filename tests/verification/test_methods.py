"""Each method passes, and each fault that is planted in it fails for the right reason."""

import numpy as np
import pytest

import ppl_topics as pt
from ppl_topics.verification import samples
from tests.corpora import small
from tests.verification import faulty

slow = pytest.mark.slow
SHORT = {"burn_in": 9, "thin": 2, "num_draws": 3}
BOUNDED = pt.LDA(3, pt.Learned(bounds=(0.05, 0.2)))
DMR = pt.DMR(3, "group + year")
CASES = [
    (pt.PLSA(3), faulty.EM()),
    (pt.LDA(3), faulty.TemperedEM()),
    (BOUNDED, faulty.VariationalEM()),
    (BOUNDED, faulty.OnlineVB(batch_size=11, local_steps=3)),
    (BOUNDED, faulty.CVB0()),
    pytest.param(pt.LDA(3), faulty.Gibbs(**SHORT), marks=slow),
    (DMR, faulty.RegressedVariationalEM()),
    pytest.param(DMR, faulty.RegressedGibbs(**SHORT), marks=slow),
]
ON_A_SAMPLE = "wrong on many documents alone"


def corpus():
    return small().with_metadata({"group": list("abc") * 8, "year": np.arange(24)})


def checked(model, method, documents=None):
    return pt.crosscheck(model, documents or corpus(), method, fit_both_ways=False)


def failed_names(result):
    return " | ".join(check.name for check in result.failures)


@pytest.mark.parametrize(("model", "method"), CASES, ids=lambda value: type(value).__name__)
def test_a_method_passes_and_each_fault_in_it_fails(model, method):
    result = checked(model, method)
    assert result.verdict == "passed", result
    assert result.checked[0] == "update"
    assert result.checked[-2:] == ["reported objective", "returned posterior"]
    assert ("learning of priors" in result.checked) == bool(model.parts.priors)
    for fault, reason in method.faults.items():
        result = checked(model, method.having(fault))
        assert reason in failed_names(result), f"{fault}: {result}"


def test_gibbs_passes_and_its_slightest_fault_fails():
    model, method = pt.LDA(3), faulty.Gibbs(**SHORT)
    assert checked(model, method).verdict == "passed"
    fault = "alpha 5% too large"
    assert method.faults[fault] in failed_names(checked(model, method.having(fault)))


def test_a_fault_that_needs_more_documents_than_the_sample_has_fails(monkeypatch):
    monkeypatch.setattr(samples, "MOST_PRODUCTS", 750)
    monkeypatch.setattr(samples, "MOST_PARAMETERS", 180)
    result = checked(pt.PLSA(3), faulty.EM().having(ON_A_SAMPLE))
    assert result.sampled
    assert result.failures
    assert all("on 24 documents" in check.where for check in result.failures)


def test_parallel_gibbs_has_its_own_conditional_and_a_distance_from_the_posterior():
    result = checked(pt.LDA(3), pt.ParallelGibbs(**SHORT, chains=2))
    assert result.passed, result
    assert 0.01 < result.posterior_distance < 0.9
    assert f"{result.posterior_distance:.3f} from the exact posterior" in repr(result)


class Boastful(pt.ParallelGibbs):
    @property
    def claim(self):
        return self.sweep_claim(frozen_words=False)


class AnyKernel(faulty.Gibbs):
    @property
    def claim(self):
        return pt.claims.MarkovKernel(topics=lambda state: state.assignments.topic)


@slow
@pytest.mark.parametrize("seed", [1, 6, 16])
def test_dmr_passes_from_starts_where_whole_scoring_steps_zigzag(seed):
    known = {"group": list("abc") * 8, "year": np.arange(2000, 2024)}
    documents = pt.LDA(3, 0.3, 0.1).simulate(24, 30, 40, metadata=known).corpus
    result = pt.crosscheck(DMR, documents, seed=seed, fit_both_ways=False)
    assert result.passed, result


@slow
def test_parallel_gibbs_fails_the_claim_of_an_exact_sampler():
    assert "Draws follow" in failed_names(checked(pt.LDA(3, 0.3, 0.05), Boastful(**SHORT)))


@slow
def test_a_kernel_that_names_no_conditional_is_held_to_enumeration():
    model, method = pt.LDA(3, 0.3, 0.1), AnyKernel(**SHORT)
    result = checked(model, method)
    assert result.passed, result
    for fault in "alpha 5% too large", "keeps the token in n[k]":
        assert "= enumeration's" in failed_names(checked(model, method.having(fault)))
    assert "Geweke" in failed_names(checked(model, method.having("ignores its key")))


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (pt.PLSA(3, "cooccurrence"), pt.EM(0.5, 0.1, accelerate=True)),
        pytest.param(pt.PLSA(3), pt.EM(accelerate=True), marks=slow),
        pytest.param(pt.PLSA(3), pt.TemperedEM([0.7, 0.8, 1], word_smoothing=0.1), marks=slow),
        pytest.param(pt.LDA(3), pt.TemperedEM(validation_share=0.2), marks=slow),
        pytest.param(pt.LDA(3, beta=pt.Learned()), pt.OnlineVB(total_docs=5000), marks=slow),
        pytest.param(DMR, pt.ParallelGibbs(**SHORT, chains=2), marks=slow),
    ],
    ids=repr,
)
def test_other_settings_pass(model, method):
    result = checked(model, method)
    assert result.passed, result


@slow
@pytest.mark.parametrize("method", [pt.VariationalEM, pt.CVB0, pt.Gibbs, pt.ParallelGibbs])
def test_every_layout_passes_and_is_named(each_layout, method):
    result = checked(pt.LDA(3), method())
    assert result.passed, result
    assert result.arithmetic[1].startswith(
        f"float32, {'native' if each_layout == 'native' else 'jax'}"
    )
