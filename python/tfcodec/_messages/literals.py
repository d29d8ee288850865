"""The helpers of `google.protobuf.text_format` for single values, which take what Google's take."""

from __future__ import annotations

import io

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tfcodec.descriptor import FieldDescriptor

_BOOLEANS = dict.fromkeys(("true", "True", "t", "1"), True)
_BOOLEANS |= dict.fromkeys(("false", "False", "f", "0"), False)


class TextWriter(io.StringIO):
    """A target for `PrintMessage` and `PrintField`. `as_utf8` is ignored, as in Google's."""

    def __init__(self, as_utf8: bool) -> None:
        super().__init__()


def _is_octal(text: str) -> bool:
    digits = text.removeprefix("-")
    return digits[:1] == "0" and digits[1:2].isdigit()


def ParseInteger(text: str, is_signed: bool = False, is_long: bool = False) -> int:
    """A decimal, hexadecimal or octal integer of 32 bits, or 64 if `is_long`; else ValueError."""
    try:
        number = int(text, 8 if _is_octal(text) else 0)
    except ValueError:
        raise ValueError(f"{text!r} is not an integer") from None
    bits = 64 if is_long else 32
    least = -(2 ** (bits - 1)) if is_signed else 0
    if not least <= number < least + 2**bits:
        raise ValueError(f"{text} is out of range for {'' if is_signed else 'u'}int{bits}")
    return number


def ParseFloat(text: str) -> float:
    """A decimal number, `inf` or `nan`, with or without a final `f`; else ValueError."""
    if not _is_octal(text):
        for spelling in (text, text[:-1] if text.endswith(("f", "F")) else text):
            try:
                return float(spelling)
            except ValueError:
                pass
    raise ValueError(f"{text!r} is not a float")


def ParseBool(text: str) -> bool:
    """`true`, `True`, `t` or `1`, or their opposites; else ValueError."""
    if text not in _BOOLEANS:
        raise ValueError(f"{text!r} is neither true nor false")
    return _BOOLEANS[text]


def ParseEnum(field: FieldDescriptor, value: str) -> int:
    """The number that a name or a number stands for in an enum field; else ValueError."""
    enum = field.enum_type
    if enum is None:
        raise TypeError(f"{field.full_name} is not an enum field")
    if value in enum.values_by_name:
        return enum.values_by_name[value].number
    try:
        # Every enum of the schema is open, and so takes any number.
        return int(value, 0)
    except ValueError:
        raise ValueError(f"{enum.full_name} has no value named {value!r}") from None
