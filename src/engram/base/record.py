"""Base classes for plain data, used in place of dataclasses and NamedTuple.

`dataclasses` and `typing` each take longer to import than a sync takes to run.
"""

from __future__ import annotations

from operator import itemgetter

__all__ = ["Record", "Row"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, dataclass_transform
    from typing import NamedTuple as Row

    @dataclass_transform(kw_only_default=True)
    class Record:
        def to_json(self) -> dict[str, Any]: ...

else:

    class Record:
        """A mutable data class whose annotated fields are passed to the constructor by keyword.

        A field is required unless the class gives it a default. Passing or assigning a name that
        the class does not define is an error.
        """

        _fields, _required, _settable = (), frozenset(), frozenset()

        def __init_subclass__(cls):
            own_fields = cls.__annotations__
            cls._fields = (*cls._fields, *own_fields)
            cls._required = cls._required | {name for name in own_fields if name not in vars(cls)}
            cls._settable = frozenset(cls._fields).union(*map(vars, cls.__mro__))

        def __init__(self, **values):
            if not self._required <= values.keys() <= self._settable:
                wrong = (self._required - values.keys()) | (values.keys() - self._settable)
                raise TypeError(f"{type(self).__name__} is given wrong fields: {sorted(wrong)}")
            vars(self).update(values)

        def __setattr__(self, name, value):
            if name not in self._settable:
                raise AttributeError(f"{type(self).__name__} has no field {name!r}")
            vars(self)[name] = value

        def __eq__(self, other):
            return type(other) is type(self) and self.to_json() == other.to_json()

        def __repr__(self):
            fields = (f"{name}={getattr(self, name)!r}" for name in self._fields)
            return f"{type(self).__name__}({', '.join(fields)})"

        def to_json(self):
            """Return the fields as a dict, with nested `Record` objects converted to dicts too."""
            return {name: _as_json(getattr(self, name)) for name in self._fields}

    class Row(tuple):
        """A tuple whose annotated fields are read by name, like a NamedTuple with no defaults."""

        __slots__ = ()

        def __init_subclass__(cls):
            cls._fields = tuple(cls.__annotations__)
            for position, name in enumerate(cls._fields):
                setattr(cls, name, property(itemgetter(position)))

        def __new__(cls, *values, **named):
            if named:
                values += tuple(named.pop(name) for name in cls._fields[len(values) :])
            if named or len(values) != len(cls._fields):
                raise TypeError(f"{cls.__name__} takes {cls._fields}")
            return tuple.__new__(cls, values)

        def __getnewargs__(self):
            # Without this, `copy` and `pickle` would pass the whole tuple as the first field.
            return tuple(self)

    def _as_json(value):
        """Convert a `Record`, or each one in a list, to a dict. Return other values unchanged."""
        if isinstance(value, list):
            return list(map(_as_json, value))
        return value.to_json() if isinstance(value, Record) else value
