"""A typed base class for plain data. `dataclasses` takes longer to import than a sync takes."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import dataclass_transform

    @dataclass_transform(kw_only_default=True)
    class Record: ...

else:
    from types import SimpleNamespace as Record

__all__ = ["Record"]
