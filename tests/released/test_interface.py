"""Every name, argument, command and flag of the first release is still there."""

import json
from pathlib import Path

import pytest

from tests.released import interface

RECORDED = Path(__file__).parent / "version-1"
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def recorded_in(name):
    """The default start became "auto", which is the one intended change of a default."""
    return json.loads((RECORDED / name).read_text().replace("annealed", "auto"))


def breaks(before, now):
    """The ways in which a call that suited the arguments ``before`` could fail ``now``."""
    if before is None:
        return []
    found = [f"{one[0]} is gone or changed" for one in before if one not in (now or [])]
    places = [[one[0] for one in both or [] if one[1] in POSITIONAL] for both in (before, now)]
    if places[0] != places[1][: len(places[0])]:
        found.append("the order changed")
    required = [one for one in now or [] if one[2] is None and not one[1].startswith("VAR")]
    return found + [f"{one[0]} is newly required" for one in required if one not in before]


def test_every_public_name_takes_its_arguments():
    recorded, now = recorded_in("python.json"), interface.python_interface()
    assert len(recorded) > 400
    assert recorded.keys() - now.keys() == set()
    broken = {path: found for path in recorded if (found := breaks(recorded[path], now[path]))}
    assert broken == {}


@pytest.mark.parametrize(
    "changed", [lambda a: 0, lambda b=1, a=0: 0, lambda a, b=2: 0, lambda a, b=1, *, c: 0]
)
def test_a_changed_signature_is_noticed(changed):
    before = interface.parameters(lambda a, b=1: 0)
    assert not breaks(before, interface.parameters(lambda a, b=1, c=2: 0))
    assert breaks(before, interface.parameters(changed))


def test_every_command_takes_its_flags():
    now = interface.command_interface()
    for command, flags in recorded_in("commands.json").items():
        for name, before in flags.items():
            assert set(before.pop("spellings")) <= set(now[command][name].pop("spellings"))
            assert before == now[command][name]
        assert not any(now[command][name]["required"] for name in now[command].keys() - flags)
