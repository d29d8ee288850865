"""Enum names from a newer schema, in the text format."""

import pytest

import tfcodec
from tfcodec import text_format


@pytest.mark.parametrize(
    ("name", "text", "known"),
    [
        ("AttrValue", "type: DT_FUTURE i: 1", "i: 1"),
        ("TensorProto", "dtype: DT_FUTURE, version_number: 2", "version_number: 2"),
        ("AttrValue", "list { type: [DT_FLOAT, DT_FUTURE, 3] }", "list { type: [1, 3] }"),
        ("AttrValue", "list { type: DT_BOOL type: _X type: DT_HALF }", "list { type: [10, 19] }"),
        ("NodeDef", 'attr { key: "T" value { type: DT_FUTURE } }', 'attr { key: "T" value {} }'),
    ],
)
def test_an_unknown_name_is_skipped_only_on_request(name, text, known):
    cls = getattr(tfcodec, name)
    assert text_format.Parse(text, cls(), allow_unknown_field=True) == text_format.Parse(
        known, cls()
    )
    with pytest.raises(text_format.ParseError, match="DataType"):
        text_format.Parse(text, cls())


@pytest.mark.parametrize("text", ["type: 1.5", 'type: "DT_FLOAT"', "type:", "i: DT_FUTURE"])
def test_what_is_no_enum_name_is_still_refused(text):
    with pytest.raises(text_format.ParseError):
        text_format.Parse(text, tfcodec.AttrValue(), allow_unknown_field=True)
