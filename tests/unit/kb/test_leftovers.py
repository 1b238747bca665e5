import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st


@pytest.mark.parametrize(
    ("written", "quoted"),
    [
        ("Just [contact us]({{ site.email }}) for a refund.", "Just contact us for a refund."),
        ("Email {{ site.email }} within 30 days.", "Email us within 30 days."),
        ("Write to us at {{site.email}} within 30 days.", "Write to us within 30 days."),
        ("Ask our team ({{ site.phone }}) within 30 days.", "Ask our team within 30 days."),
        ("Cancel at {{ site.url }}/account within 30 days.", "Cancel at our website within 30 days."),
        ("{{ site.company }} refunds within 30 days.", "Acme refunds within 30 days."),
        ("Refunds take 5 days; our address is {{ site.email }}.", "Refunds take 5 days."),
        ("Refunds take 5 days. Our address is {{ site.email }}. Ask soon.", "Refunds take 5 days. Ask soon."),
        ("You get a refund, if you ask within {{ days }} days. It is free.", "It is free."),
        ("The fee is ${fee}. The limit is <%= n %>. Hi *|FNAME|*. It is [TBD]. Ask soon.", "Ask soon."),
        ("The limit is {{< param n >}} users. Ask soon.", "Ask soon."),
        ("{% if eu %}You have 14 days.{% else %}You have none.{% endif %} Ask soon.", "Ask soon."),
        ("It takes 5 days{% if eu %}, or 9{% endif %}. Ask soon.", "Ask soon."),
        ("{% comment %}Staff may waive it.{% endcomment %}\nThe fee is $5.\n{: .note}", "The fee is $5."),
        ("{% include banner.html %}\nThe fee is $5.", "The fee is $5."),
        ("See our [refund policy](../refund/index.md).", "See our refund policy."),
        ("See our [refund policy](refund policy.md) or [[Terms]].", "See our refund policy or Terms."),
        ("See [../refund.md](../refund.md) first.", "See our website first."),
        ("Click [here](/refund) to ask within 30 days.", "See our website to ask within 30 days."),
        ("It takes 5 days. [Learn more](/refund).", "It takes 5 days."),
        ("Ask [support](mailto:{{ site.email }}) soon.", "Ask support soon."),
        ("Try [{{ site.name }}](https://a.example) now.", "Try Acme now (https://a.example)."),
        ("See [the form](https://a.example/{{ lang }}/form).", "See the form."),
        ("Ask soon.\n\nNo refund after {{ n }} days for:\n\n- gift cards\n- sale items", "Ask soon."),
        ("Fees:\n\n- Late: {{ fee }}\n  - waived once\n- Setup: $5", "Fees:\n- Setup: $5"),
    ],
)
def test_a_leftover_is_reported_and_never_quoted(read, written, quoted):
    result = read("a.md", written)
    assert result.texts == [quoted]
    assert set(result.kinds) == {"leftover"}


def test_the_report_names_the_tag_and_the_sentence_lost_with_it(read):
    assert "Ask within {{ days }} days." in read("a.md", "Refunds are free. Ask within {{ days }} days.").said


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Email {{ site.email }} within 30 days."),
        ("a.html", "<p>Email <a href='mailto:{{ site.email }}'>{{ site.email }}</a> within 30 days."),
        ("a.csv", "question,answer\nHow?,Email {{ site.email }} within 30 days."),
    ],
)
def test_every_format_is_cleaned(read, name, content):
    assert read(name, content).texts == ["Email us within 30 days."]


def test_titles_and_headings_are_cleaned_too(read):
    (passage,) = read(
        "fees.md", "---\ntitle: '{{ x }} fees'\n---\n## Fees at {{ site.name }} {#fees}\nIt is $5."
    ).passages
    assert (passage.title, passage.headings) == ("Fees at Acme", ("Fees at Acme",))


@pytest.mark.parametrize(
    ("written", "quoted"),
    [
        ("See [our status](https://a.example/up).", "See our status (https://a.example/up)."),
        ("Use [the form](https://a.example/f) in 3 days.", "Use the form in 3 days (the form: https://a.example/f)."),
        ("Go to <https://a.example/a_b_c>.", "Go to https://a.example/a_b_c."),
        ("Ask [help@a.example](mailto:help@a.example).", "Ask help@a.example."),
        ("Ask [sales](mailto:s@a.example?subject=Hi).", "Ask sales (s@a.example)."),
        ("See [below](#fees).", "See below."),
        ("---\ndays: 30\n---\nAsk within {{ page.days }} days.", "Ask within 30 days."),
        ('Send `{"a": {"b": 1}}` for 5% off [sic].', 'Send {"a": {"b": 1}} for 5% off [sic].'),
    ],
)
def test_what_works_in_an_email_is_kept(read, written, quoted):
    result = read("a.md", written)
    assert (result.texts, result.kinds) == ([quoted], [])


FRAGMENTS = [
    *(
        "{{ site.email }}",
        "{{ n }}",
        "{% if a %}",
        "{% endif %}",
        "{% raw %}",
        "{{",
        "}}",
        "[",
        "]",
        "(",
        ")",
        "`",
        "**",
    ),
    *("[here](../a.md)", "](https://a.example)", "<a href='/x'>", "</a>", "<li>", "<td>", "<table>", "|", "# ", "- "),
    *("Email ", "us at ", "It is $5", ". ", ":", ",", '"', "?", " ", "\n", "\n\n"),
]


@settings(
    max_examples=60,
    deadline=None,
    database=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25), st.sampled_from(["a.md", "a.txt", "a.html", "a.csv"]))
def test_no_mixture_of_markup_lets_a_tag_or_a_mark_through(read, fragments, name):
    result = read(name, "".join(fragments))
    shown = " ".join(part for each in result.passages for part in (each.title, *each.headings, each.text))
    assert not re.search(r"\{\{|\{%|\.\./|[\U0010FF00-\U0010FF03]", shown)
    assert "damaged" not in result.said
