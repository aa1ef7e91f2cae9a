"""Python signatures are written out by hand, and held to the tables of options here."""

import inspect
from dataclasses import asdict

import pytest

import assay
from assay.options.declaration import checked_keywords
from assay.options.evaluation import Options
from assay.options.knn import ColumnRoles, Method, Query, Resources, keywords_of
from assay.search.index import ENGINES

FUNCTIONS = {"report": assay.evaluate, "compare": assay.compare, "counts": assay.from_counts}
# For each call: its method, and the parameters that are no option, as they hold rows or a path.
METHODS = {
    "KNN": ("__init__", {"task"}),
    "load": ("load", {"path"}),
    "fit": ("fit", {"data", "sample_weight"}),
    "report": ("report", {"target"}),
    "predict": ("predict_batches", {"rows"}),
    "explain": ("explain", {"data"}),
    "neighbors": ("neighbor_batches", {"rows"}),
    "impute": ("impute_batches", {"rows"}),
    "audit": ("audit", set()),
    "remove": ("remove", {"ids"}),
    "add": ("add", {"rows", "target", "cluster", "id"}),
}


def defaults_of(function):
    return {
        name: each.default
        for name, each in inspect.signature(function).parameters.items()
        if name != "self" and each.kind != each.VAR_KEYWORD
    }


def takes_more(function):
    return inspect.getfullargspec(function).varkw is not None


@pytest.mark.parametrize(("command", "function"), FUNCTIONS.items())
def test_a_function_takes_the_options_of_its_command(command, function):
    written = defaults_of(function)
    written.pop("data", None)
    assert sorted(written) == sorted(Options.for_command(command))
    assert not takes_more(function)
    assert asdict(Options.of(written)) == asdict(Options())


@pytest.mark.parametrize("call", METHODS)
def test_a_method_of_knn_names_the_options_of_its_call(call):
    name, others = METHODS[call]
    method, declared = getattr(assay.KNN, name), keywords_of(call)
    written = {key: value for key, value in defaults_of(method).items() if key not in others}
    assert written.keys() <= declared.keys()
    assert takes_more(method) or written.keys() == declared.keys()
    for table in (Options, ColumnRoles, Method, Resources, Query):
        ours = table.declared()
        given = {
            k: v for k, v in written.items() if k in ours and ours[k].check is declared[k].check
        }
        assert asdict(table.of(given)) == asdict(table())


@pytest.mark.parametrize("call", ["report", "predict", "explain", "neighbors", "audit", "add"])
def test_a_fitted_model_takes_the_options_of_each_call_and_no_others(call, model, people):
    def run(**keywords):
        rows = {"report": [], "audit": [], "explain": [{"height": 160}]}.get(call, [people])
        result = getattr(model, METHODS[call][0])(*rows, **keywords)
        return list(result) if inspect.isgenerator(result) else result

    defaults = asdict(Options()) | asdict(Query()) | {"test": people}
    usual = {name: defaults[name] for name in keywords_of(call)}
    run(**usual)
    with pytest.raises(assay.InputError, match="truth_file"):
        run(**usual, truth_file="truth.csv")


def accepted(call):
    names = []
    for name, default in asdict(Options()).items():
        try:
            call(**{name: default})
        except (TypeError, assay.InputError):
            continue
        names.append(name)
    return names


def test_an_evaluator_takes_what_a_summary_keeps_and_then_only_decisions(tmp_path):
    declared = Options.declared()
    kept = [name for name, each in declared.items() if each.saved_as]
    decisions = [name for name in kept if declared[name].saved_as == "decision"]
    evaluator = assay.Evaluator().update(truth=[1, 1, 0, 0], pred=[1, 0, 0, 1])
    evaluator.save(path := tmp_path / "rows.summary")
    assert accepted(assay.Evaluator) == kept
    assert accepted(evaluator.result) == decisions
    assert accepted(lambda **options: assay.Evaluator.load(path, **options)) == decisions
    assert set(Options.for_command("merge")) - set(decisions) == {"save_summary", "save_rule"}
    apart = {"truth_file", "scheduler", "train_predictions", "save_summary"}
    apart |= {"calibrate", "save_rule"}
    assert set(kept) == set(Options.for_command("report")) - apart


def test_every_engine_of_the_search_can_be_asked_for():
    chosen = [checked_keywords({"engine": name}, Resources.declared()) for name in ENGINES]
    assert chosen == [{"engine": name} for name in ENGINES]
