"""The objects that stand for enum types, such as `tfcodec.DataType`."""

from __future__ import annotations

from tfcodec import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, SupportsIndex

    from tfcodec.descriptor import EnumDescriptor


class EnumTypeWrapper:
    """An enum's names and numbers. Values are plain ints, and attributes of this object."""

    ValueType = int

    def __init__(self, full_name: str) -> None:
        self._full_name = full_name
        self._numbers = _native.schema_enum(full_name)
        # Of several names for one number, the first declared counts.
        self._names = {number: name for name, number in reversed(self._numbers.items())}
        vars(self).update(self._numbers)

    @property
    def DESCRIPTOR(self) -> EnumDescriptor:
        from tfcodec.descriptor import POOL

        return POOL.FindEnumTypeByName(self._full_name)

    def Name(self, number: SupportsIndex) -> str:
        """The name of a number; ValueError if it has none."""
        if not hasattr(number, "__index__"):
            raise TypeError(f"a value of {self._full_name} is an int, not {type(number).__name__}")
        try:
            return self._names[number.__index__()]
        except KeyError:
            raise ValueError(f"{self._full_name} has no value numbered {number}") from None

    def Value(self, name: str) -> int:
        """The number of a name; ValueError if there is no such name."""
        try:
            return self._numbers[name]
        except KeyError:
            raise ValueError(f"{self._full_name} has no value named {name!r}") from None

    def keys(self) -> list[str]:
        return list(self._numbers)

    def values(self) -> list[int]:
        return list(self._numbers.values())

    def items(self) -> list[tuple[str, int]]:
        return list(self._numbers.items())

    def __or__(self, other: Any) -> Any:
        """Lets an annotation say `DataType | None`."""
        return int | other

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return enum_wrapper, (self._full_name,)

    def __repr__(self) -> str:
        return f"<enum {self._full_name}>"


_WRAPPERS: dict[str, EnumTypeWrapper] = {}


def enum_wrapper(full_name: str) -> EnumTypeWrapper:
    """The one wrapper of an enum type."""
    return _WRAPPERS.get(full_name) or _WRAPPERS.setdefault(full_name, EnumTypeWrapper(full_name))
