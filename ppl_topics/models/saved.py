"""The stand-in for a model of the user's own, in a saved fit. Code is never stored."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from jaxtyping import Float

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray
from ppl_topics.models.base import Model, checked_model, has_program_of
from ppl_topics.models.parts import Parts, Proportions, Topics
from ppl_topics.ppl.entries import Entries
from ppl_topics.pytree import Value, fields_of, static


class Unsaved(Value):
    """Stands in for a setting that is code, such as a function."""

    description: str = static()

    saved_as = "unsaved"


class SavedProportions(Proportions):
    """The one Dirichlet prior that a saved model's documents share, or none."""

    alpha: Any

    is_conjugate = True

    def alpha_for(self, frame: Any, num_docs: int) -> Any:
        return self.alpha


class UserModel(Model):
    """It has the settings of the model that it stands for, as attributes, and no program."""

    declared_as: str = static()
    saved_settings: dict[str, Any] | None = None  # None in the first version of the format
    metadata_columns: Sequence[str] = static(default=(), kw_only=True)
    saved_doc_prior: Any = None

    saved_as = "user"

    def program(self, entries: Entries) -> None:
        self._check_program_is_at_hand()

    def _check_program_is_at_hand(self) -> None:
        raise InputError(
            f"a saved fit does not hold the program of {self.declared_as}, since code is never "
            f"saved: reopen it with pt.load(path, model={self.class_name})"
        )

    @property
    def parts(self) -> Parts:
        return Parts(
            SavedProportions(self.num_topics, self.saved_doc_prior), Topics(self.num_topics)
        )

    @property
    def class_name(self) -> str:
        return self.declared_as.partition("(")[0]

    def restored(self, given: Model | type[Model]) -> Model:
        """The model that it stands for, given that model's code."""
        settings = self.saved_settings or {"num_topics": self.num_topics}
        unsaved = [name for name, value in settings.items() if isinstance(value, Unsaved)]
        kind = given if isinstance(given, type) else type(given)
        if kind.__name__ != self.class_name:
            raise InputError(f"the saved model is {self.declared_as}, not a {kind.__name__}")
        if not isinstance(given, type):
            own = given.settings()
            # The saved priors are the learned ones, where the declaration has none.
            left_out = [
                x for part in given.parts for x in part.learned_settings if own.get(x) is None
            ]
            learned = {x: settings[x] for x in settings.keys() & {*given.parts.learned, *left_out}}
            for name in settings.keys() - {*unsaved, *learned}:
                if name not in own or _Setting(own[name]) != _Setting(settings[name]):
                    raise InputError(
                        f"the saved model has another {name}: it is {self.declared_as}"
                    )
            return given.replace(**learned)
        if unsaved or self.saved_settings is None:
            raise InputError(
                f"the file does not hold the {', '.join(unsaved) or 'settings'} of "
                f"{self.declared_as}: give the model itself as model=, not its class"
            )
        try:
            return kind(**settings)
        except TypeError as error:
            raise InputError(
                f"{kind.__name__} does not take its saved settings: {error}"
            ) from error

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["saved_settings"][name]
        except (KeyError, TypeError):
            raise AttributeError(name) from None

    def __repr__(self) -> str:
        return f"UserModel({self.declared_as})"


class _Setting(Value):
    """Compares arrays and nested settings by value."""

    value: Any


def is_stand_in(model: Model) -> bool:
    return has_program_of(model, UserModel)


def with_code(model: Any, given: Model | type[Model]) -> Model:
    """The model of a reopened fit, given its class or itself."""
    if not is_stand_in(model):
        raise InputError(f"the saved model is {model!r}, which needs no model=")
    return checked_model(model.restored(given))


def stand_in(model: Model, alpha: Float[AnyArray, " K"] | None) -> Model:
    """The model, if the saved format knows its class; else what can be saved in its place.

    ``alpha`` is the Dirichlet prior that its documents share, if they do.
    """
    ours = next(kind for kind in type(model).__mro__ if "saved_as" in vars(kind) or kind is Model)
    added = type(model).__mro__[: type(model).__mro__.index(ours)]
    fields = {field.name for field in dataclasses.fields(ours)}
    overridden = [n for kind in added for n in vars(kind) if hasattr(ours, n) and n[0] != "_"]
    if ours is not Model and not overridden and fields == fields_of(model).keys():
        return ours(**fields_of(model))
    columns = tuple(model.metadata_columns)
    return UserModel(
        model.num_topics, repr(model), model.settings(), alpha, metadata_columns=columns
    )
