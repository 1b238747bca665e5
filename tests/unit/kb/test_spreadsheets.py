import pytest

FAQ = [("Is it free?", "Yes, for 14 days."), ("Can I pay by card?", "We take Visa; not Amex.")]
ROWS = 'Is it free?,"Yes, for 14 days."\nCan I pay by card?,We take Visa; not Amex.\n'


@pytest.mark.parametrize(
    "content",
    [
        f"question,answer\n{ROWS}",
        ROWS,
        f"Kysymys,Vastaus\n{ROWS}",
        f"Our FAQ,\nExported, May 2026\n,\nCustomer Question,Approved answer\n\n{ROWS},\n",
        "question,answer\n" + ROWS.replace('"', ""),
        'sep=;\r\nFrage;Antwort\r\nIs it free?;Yes, for 14 days.\r\nCan I pay by card?;"We take Visa; not Amex."',
        "id\tA\tQ\n1\tYes, for 14 days.\tIs it free?\n2\tWe take Visa; not Amex.\tCan I pay by card?".encode("utf-16"),
        "Title|Body\nIs it free?|<p>Yes, for <b>14</b> days.</p>\nCan I pay by card?|We take Visa; not Amex.",
    ],
)
def test_questions_and_answers_read_the_same_however_they_were_saved(read, content):
    result = read("faq.csv", content)
    assert (result.sections, result.kinds) == (FAQ, [])


def test_each_row_cites_its_own_link(read):
    result = read("faq.csv", "q,a,page\nFree?,Yes.,https://a.example/1\nFast?,No.,\n")
    assert [passage.url for passage in result.passages] == ["https://a.example/1", None]


def test_staff_notes_are_reported_and_never_quoted(read):
    result = read("faq.csv", "Ask,Say,Internal notes\nFree?,No.,Waive it if they complain twice or more.")
    assert (result.texts, result.kinds) == (["No."], ["ignored"])


def test_a_row_with_no_answer_is_reported_by_number(read):
    result = read("faq.csv", f"question,answer\n{ROWS}Any tax?,\n")
    assert (result.sections, result.kinds) == (FAQ, ["incomplete"])
    assert ": 4." in result.said


def test_an_unclosed_quote_does_not_swallow_the_rows_below(read):
    result = read("faq.csv", 'question,answer\nFree?,"Yes.\nFast?,No.\n')
    assert (result.texts, result.kinds) == ([], ["unreadable"])
    assert "line 2" in result.said


def test_a_price_list_is_read_as_a_table(read):
    assert read("prices.csv", "Plan;Price\nBasic;9,50 €\nPro;19,00 €").texts == [
        "Plan: Basic; Price: 9,50 €\nPlan: Pro; Price: 19,00 €"
    ]


def test_a_link_that_customers_cannot_open_is_reported_and_not_cited(read):
    result = read("faq.csv", "question,answer,url\nFree?,Yes.,/help/free\n")
    assert ([passage.url for passage in result.passages], result.kinds) == ([None], ["leftover"])
