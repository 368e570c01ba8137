"""Markup in text that is not HTML, and the account of what cleaning removed."""

import pytest

from lexloom.corpus.tokenizer import Tokenizer
from lexloom.settings.sections import TextSettings

from support.corpora import save, sentences


def tokens(text):
    return " ".join(Tokenizer(TextSettings()).tokenize(text))


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("Best phone <!-- really", "Settings --> Battery", "best phone really|settings battery"),
        ('As said <ref name="a', "So 3 > 2", "as said ref name a|so 3 2"),
        ("As said <ref name=a", "So 3 > 2", "as said ref name a|so 3 2"),
        ("Open a <style> tag", "End (with) </style> then", "open a style tag|end with style then"),
        ("<script> is not loaded", "Call run(); `</script>`", "script is not loaded|call run script"),
        ("Center a <div> in IE", "Is </div> needed?", "center a div in ie|is div needed"),
    ],
)
def test_nothing_is_removed_across_paragraphs(tmp_path, tokenize, gap, first, last, expected):
    lines = tokenize(save(tmp_path / "a.txt", gap.join([first, "One more", "And another", last])))
    assert "|".join(lines) == expected.replace("|", "|one more|and another|")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("How to center a <div> in IE", "how to center a div in ie"),
        ("How to center a &lt;div&gt;?", "how to center a div"),
        ("Wrap it in <p> tags, or is <br> better", "wrap it in p tags or is br better"),
        ("Use `<b>bold</b>` or `<br/>`", "use b bold b or br"),
        ("A List<Button> or Map<Address>", "a list button or map address"),
        ("如何居中<div>元素", "如何 居中 div 元素"),
        ("if a<b and c=d>e", "if a b and c d e"),
        ("under <10 ppm and >5", "under 10 ppm and 5"),
        ("<div>", "div"),
        ("Best <!-- really<br /><br />two<br>three<p>Settings --> Battery", "best really two three settings battery"),
        ("Best <!-- really<br>Settings --> Battery", "best really settings battery"),
        ("The <style> tag has rules (like color) </style> ends it", "the tag has rules like color ends it"),
    ],
)
def test_a_tag_that_is_written_about_stays(text, expected):
    assert tokens(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "great<br /><br />film",
        "great<br>film",
        "Great. <BR> Film",
        "great <br> <br> film",
        "<p>great</p><p>film",
        "<div>\ngreat\n\nfilm\n</div>",
        "<ul><li>great<li>film</ul>",
        "<b> great </b> fi<i>l</i>m",
        "<b>great\nfilm</b>",
        '<a href="/a?b=1"\n   title="x > y">great</a> <img src=a.png alt> film',
        "<font color=red>great film",
        "<review>great</review><o:p></o:p>film</ref>",
        "great <!-- hidden --> <script>alert(1 < 2);</script> film",
        "great\n<style>\n  p { color: red }\n</style>\nfilm",
        "<!DOCTYPE html>\n<html><style>\na {}\n\nb {}\n</style><!--\n\nno\n--><body>great <span> film",
        "great &amp;amp;amp;lt;br&amp;amp;amp;gt;film",
    ],
)
def test_unmistakable_markup_goes(text):
    assert tokens(text) == "great film"


@pytest.mark.parametrize("layer", ["amp;", "#38;", "AMP;"])
def test_deeply_escaped_text_loses_no_word_and_takes_few_rounds(layer, monkeypatch):
    from lexloom.corpus import cleaning

    unescape, rounds = cleaning._unescape, []
    monkeypatch.setattr(cleaning, "_unescape", lambda text: rounds.append(1) or unescape(text))
    found = tokens(f"salt &{layer * 3000} pepper")
    assert found.startswith("salt") and found.endswith("pepper") and len(rounds) <= 8
    assert layer == "AMP;" or found == "salt pepper"


def test_the_summary_and_the_report_say_what_cleaning_removed(project):
    lines = sentences(50, 9)
    save(project.corpus / "tagged.txt", "".join(f'<p class="{"x" * 200}">{line}</p>\n' for line in lines))
    save(project.corpus / "mail.txt", "Write\u200b to someone@example.com")
    summary = project.train()
    mail, tagged = sorted(summary.cleaning.files, key=lambda each: each.file)
    assert (mail.file, mail.mostly, mail.share) == ("mail.txt", "private", round(20 / 29, 3))
    assert (tagged.file, tagged.mostly) == ("tagged.txt", "markup")
    assert summary.cleaning.removed == {"markup": 50 * 212, "invisible": 1, "private": 19}
    assert summary.cleaning.characters == sum(len(file.read_text()) for file in project.corpus.iterdir())
    assert f"{tagged.share:.0%} of tagged.txt (markup)" in "\n".join(summary.lines())
    report = (project.load().folder / "report.html").read_text()
    assert "tagged.txt" in report and f"{tagged.share:.0%}" in report and "part-0.txt" not in report
