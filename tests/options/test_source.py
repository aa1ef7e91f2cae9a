"""Rules of wording and naming that only a reading of the whole source can hold."""

import ast
import functools
import re
from collections import defaultdict
from pathlib import Path
from string import Formatter

import pytest

import assay
from assay.base.messages import Message, flag_of
from assay.catalogue.glossary import ENTRIES
from assay.options.evaluation import Options
from assay.options.knn import ColumnRoles, Method, Query, Resources
from assay.options.workflow import Planning, Watching, options_of

ROOT = Path(assay.__file__).parent
DECLARED = [
    item
    for table in (Options, ColumnRoles, Method, Resources, Query, Planning, Watching)
    for item in table.declared().items()
]
KEYWORDS = {name for name, _ in DECLARED}
COMMANDS = {f"assay {command}" for _, each in DECLARED for command in each.commands}
HELP = [each.on(command).help for _, each in DECLARED for command in each.commands]
HELP += [each.help for name in ("plan", "apply", "monitor") for each in options_of(name).values()]
# What `assay describe` prints, some of which is declared with the metrics.
DESCRIBED = [text for entry in ENTRIES for _, text in entry.facts]
# Neither pip's flag nor a variable of CSS is one of ours.
FLAG = re.compile(r"(?<![\w(<!-])(?<!pip install )--[a-z][a-z-]*+(?!:\S)|(?<![\w-])-k\b")
WORDING = ("Message", "Message.of", "mention", "Mention")


@pytest.fixture(scope="module")
def source():
    return {
        path.relative_to(ROOT).as_posix(): ast.parse(path.read_text("utf-8"))
        for path in ROOT.rglob("*.py")
    }


@functools.cache
def named_calls(tree):
    return [(ast.unparse(node.func), node) for node in ast.walk(tree) if isinstance(node, ast.Call)]


def calls(tree, *names):
    return [call for name, call in named_calls(tree) if name in names]


def is_text(node):
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def template_faults(tree):
    for call in calls(tree, "mention"):
        if is_text(call.args[0]) and call.args[0].value not in KEYWORDS:
            yield call.lineno, f"no option {call.args[0].value}"
    for call in calls(tree, "Message"):
        if len(call.args) != 1 or not is_text(call.args[0]):
            yield call.lineno, "not a literal"
            continue
        given = {keyword.arg for keyword in call.keywords}
        for _, name, _, _ in Formatter().parse(call.args[0].value):
            if name is not None and not is_known(name, given):
                yield call.lineno, f"unknown {name}"


def is_known(name, given):
    if name.isidentifier():
        return name in given or None in given
    if name.startswith("-"):
        return name.split()[0] in map(flag_of, KEYWORDS)
    return name in COMMANDS and re.fullmatch(r"\w+\.\w+", Message("{" + name + "}"))


def flattened(tree):
    for node in ast.walk(tree):
        joins = isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "join"
        if (joins or isinstance(node, ast.JoinedStr)) and calls(node, *WORDING):
            yield node.lineno, "flattened"


def plain_flags(tree):
    worded = [call.args[0] for call in calls(tree, "Message")]
    worded += [node for call in calls(tree, "Mention") for node in ast.walk(call)]
    docstrings = [node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)]
    allowed = {*worded, *docstrings}
    for node in ast.walk(tree):
        if is_text(node) and node not in allowed and FLAG.search(node.value):
            yield node.lineno, node.value


def faults(source, find):
    return [f"{path}:{line}: {what}" for path, tree in source.items() for line, what in find(tree)]


@pytest.mark.parametrize(
    ("find", "code"),
    [
        (template_faults, 'Message(f"Pass {flag}.")'),
        (template_faults, 'Message("Pass {--treshold 0.3}.")'),
        (template_faults, 'Message("Run {assay reprot}.")'),
        (template_faults, 'Message("{column} is blank.", name=name)'),
        (template_faults, 'mention("weight-kind")'),
        (flattened, """f"Stop. {Message('Pass {--id}.')}" """),
        (flattened, '" ".join([first, Message("Pass {--id}.")])'),
        (plain_flags, 'say(f"{name} needs --truth.")'),
        (plain_flags, 'say("Lower -k.")'),
    ],
)
def test_each_search_finds_its_fault(find, code):
    assert len(list(find(ast.parse(code)))) == 1


def test_templates_are_literals_that_name_real_options_and_commands(source):
    assert faults(source, template_faults) == []


def test_no_message_is_flattened_where_it_is_made(source):
    assert faults(source, flattened) == []


def test_only_the_command_and_its_help_name_flags_in_plain_text(source):
    library = {
        path: tree
        for path, tree in source.items()
        if not path.startswith("cli/") and path != "catalogue/glossary.py"
    }

    def outside_help(tree):
        found = plain_flags(tree)
        return [(line, text) for line, text in found if len(text.split()) < 4 or not in_help(text)]

    def in_help(text):
        return any(text in help for help in (*HELP, *DESCRIBED))

    assert faults(library, outside_help) == []


def test_no_two_classes_share_a_name(source):
    homes = defaultdict(list)
    for path, tree in source.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(path)
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
