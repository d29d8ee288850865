"""The exceptions of tfcodec."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from tfcodec._native import Message


class Error(Exception):
    """The base class of tfcodec's own errors."""

    __module__ = "tfcodec"


class DecodeError(Error):
    """Bytes that are not a valid message.

    `offset` is the position of the fault in the input and `path` the field that holds it, such as
    `node[812].name`. Either is None where it does not apply.
    """

    __module__ = "tfcodec"

    def __init__(self, message: str, offset: int | None = None, path: str | None = None) -> None:
        super().__init__(message)
        self.offset = offset
        self.path = path


class EncodeError(Error):
    """A message that cannot be serialized."""

    __module__ = "tfcodec"


class ConversionError(Error, ValueError):
    """A well-formed message whose contents make no Python value, or the reverse."""

    __module__ = "tfcodec"


class MessageTypeError(DecodeError):
    """A file that holds another message type than was asked for, or could hold several.

    `candidates` are the classes that fit it.
    """

    __module__ = "tfcodec"

    def __init__(self, message: str, candidates: "Iterable[type[Message]]" = ()) -> None:
        super().__init__(message)
        self.candidates = tuple(candidates)


class RecordError(DecodeError):
    """A record that is damaged, cut off or of another type.

    `index` counts the records before it. `offset` is where it starts, after decompression.
    """

    __module__ = "tfcodec"

    def __init__(
        self, message: str, offset: int = 0, path: str | None = None, index: int = 0
    ) -> None:
        super().__init__(message, offset, path)
        self.index = index


class CostGraphError(Error, ValueError):
    """A cost graph that is missing, or cannot give a right answer to the question asked.

    `nodes` are the names of the nodes at fault, if any are.
    """

    __module__ = "tfcodec"

    def __init__(self, message: str, nodes: "Iterable[str]" = ()) -> None:
        super().__init__(message)
        self.nodes = tuple(nodes)


# The native module keeps the errors of `text_format` and `json_format` from the start too, so they
# are defined here, under their public names.


def _known_as(cls: type[Error], module: str, name: str) -> None:
    cls.__module__ = f"tfcodec.{module}"
    cls.__name__ = cls.__qualname__ = name


class TextError(Error):
    """The base class of the errors of `text_format`."""


class TextParseError(TextError):
    """Text that is not a message of the given type. `line` and `column` start at 1."""

    def __init__(self, message: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(message)
        self.line = line
        self.column = column

    def GetLine(self) -> int | None:
        """The same as `line`."""
        return self.line

    def GetColumn(self) -> int | None:
        """The same as `column`."""
        return self.column


class JsonError(Error):
    """The base class of the errors of `json_format`."""


class SerializeToJsonError(JsonError):
    """A message that has no JSON form, such as an `Any` of an unknown type."""


class JsonParseError(JsonError):
    """JSON that is not a message of the given type.

    `path` leads to the fault, as in `node[3].attr["T"].type`. `line` and `column` start at 1, and
    are None after `ParseDict`.
    """

    def __init__(
        self, message: str, path: str = "", line: int | None = None, column: int | None = None
    ) -> None:
        super().__init__(message)
        self.path = path
        self.line = line
        self.column = column


_known_as(TextError, "text_format", "Error")
_known_as(TextParseError, "text_format", "ParseError")
_known_as(JsonError, "json_format", "Error")
_known_as(JsonParseError, "json_format", "ParseError")
_known_as(SerializeToJsonError, "json_format", "SerializeToJsonError")
