"""Hypothesis strategies that several property tests share."""

from hypothesis import strategies as st

# Characters that parsers trip over: other scripts' digits, controls, a lone surrogate, and letters that change length.
AWKWARD = (*" \n\t\r\0.,;:-+/\\\"'{}[]<>@%_=", "²", "٣", "Ａ", "\xa0", "\u2028", "\ud800", "İ", "ß", "ﬁ", "é", "退")
NUMBERS = ("0", "1", "-1", "9", "24", "1.5", "1e3", "1e999", "nan", "true", "null", "9" * 30, "9" * 5000)


def typed(*pieces, most=6):
    """Text made of these pieces, with awkward and arbitrary characters among them."""
    others = st.sampled_from(AWKWARD) | st.characters()
    whole = st.lists(st.sampled_from(pieces), min_size=1, max_size=most)
    return (whole | st.lists(st.sampled_from(pieces) | others, max_size=most)).map("".join)


def json_values(texts, keys):
    """Anything that `json.loads` can return, which includes NaN and infinity."""
    leaves = texts | st.none() | st.booleans() | st.integers() | st.floats()
    return st.recursive(
        leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3), max_leaves=6
    )
