"""Topics by name. A topic that has none goes by its number."""

from collections import Counter
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

from ppl_topics.errors import InputError

if TYPE_CHECKING:
    from ppl_topics.results.fit import Fit

Topic = int | str
Topics = Topic | Iterable[Topic] | None


def topic_number(names: Sequence[str], topic: Topic) -> int:
    """The place among ``names`` of a topic that is given by its name or its number."""
    numbers = [str(number) for number in range(len(names))]
    if isinstance(topic, str | Integral) and not isinstance(topic, bool):
        for known in (names, numbers) if isinstance(topic, str) else (numbers,):
            if str(topic) in known:
                return known.index(str(topic))
    named = [name for name, number in zip(names, numbers, strict=True) if name != number]
    listed = f", or are named {', '.join(map(repr, named)):.200}" * bool(named)
    raise InputError(
        f"there is no topic {topic!r:.40}: topics are numbers from 0 to {len(names) - 1}{listed}"
    )


def chosen_topics(fit: "Fit", topics: Topics) -> list[int]:
    """The numbers of the topics that are given by numbers or names; by default all."""
    topics = range(fit.model.num_topics) if topics is None else topics
    several = topics if isinstance(topics, Iterable) and not isinstance(topics, str) else [topics]
    if not (chosen := [fit.topic_number(topic) for topic in several]):
        raise InputError("topics is empty: give at least one topic, or leave it out for all")
    return chosen


def renamed(names: Sequence[str], changes: Any) -> tuple[str, ...]:
    """``names`` after ``changes``: a mapping from topic to name, or a name for each topic."""
    if hasattr(changes, "items"):  # A pandas Series has items, but is no Mapping.
        changes = list(changes.items())
    elif isinstance(changes, Iterable) and not isinstance(changes, str | set | frozenset):
        changes = list(enumerate(changes))
        if len(changes) != len(names):
            raise InputError(
                f"there are {len(changes)} names for {len(names)} topics; "
                "to name only some, give a mapping such as {3: 'war'}"
            )
    else:
        raise InputError(f"names must be a mapping such as {{3: 'war'}}, not {changes!r:.60}")
    new: dict[int, str] = {}
    for topic, name in changes:
        if (number := topic_number(names, topic)) in new:
            raise InputError(f"topic {number} is given two names, {new[number]!r} and {name!r}")
        new[number] = str(number) if name is None else _checked(name, number, len(names))
    result = tuple(new.get(number, name) for number, name in enumerate(names))
    name, times = Counter(result).most_common(1)[0]
    if times > 1:
        topics = " and ".join(str(number) for number, one in enumerate(result) if one == name)
        raise InputError(f"topics {topics} would share the name {name!r}; names must differ")
    return result


def _checked(name: Any, number: int, num_topics: int) -> str:
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"the name of topic {number} must be some text, not {name!r:.40}")
    name = " ".join(name.split())
    if name != str(number) and name in map(str, range(num_topics)):
        raise InputError(f"topic {number} cannot be named {name!r}, the number of another topic")
    return name
