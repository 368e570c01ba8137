"""The prose of a MediaWiki page.

mwparserfromhell reads templates, links, headings and lists. It backtracks over anything that is left open, for
minutes on a bad page, and then gives the markup as text. So tags and tables, which editors often leave open, are
kept from it, and it gets only brackets that are closed.
"""

import html
import re
from collections.abc import Iterator, Mapping

import mwparserfromhell
from mwparserfromhell.nodes import ExternalLink, Heading, HTMLEntity, Node, Tag, Template, Text, Wikilink
from mwparserfromhell.parser import ParserError
from mwparserfromhell.wikicode import Wikicode

MAX_DEPTH = 30  # of templates and links; a little deeper, the parser gives them as text
MAX_BACKTRACKING = 1_000_000_000  # characters that the parser may have to read again for one page
PIECE = 2000  # characters that are parsed at once, where a page can be cut

MEDIA, PROJECT, FILE, TEMPLATE, HELP, CATEGORY = -2, 4, 6, 10, 12, 14
# A dump lists one name for each namespace, but links may also use the English one or an alias.
_ALIASES = {
    "media": MEDIA,
    **dict.fromkeys(["project", "wikipedia", "wp"], PROJECT),
    **dict.fromkeys(["file", "image", "文件", "档案", "檔案", "图像", "圖像", "图片", "圖片"], FILE),
    **dict.fromkeys(["template", "模板"], TEMPLATE),
    "help": HELP,
    **dict.fromkeys(["category", "cat", "分类", "分類"], CATEGORY),
}
_LANGUAGE = re.compile(r"[a-z]{2,3}(?:-[a-z]+)*|simple")
_INTERWIKI = re.compile(r"^(?:(?:[a-z-]+|Wikt|Wiktionary|Wikisource|Commons):(?=\S))+")
_IMAGE_OPTION = re.compile(
    r"thumb(?:nail)?|frame(?:d|less)?|border|left|right|cent(?:er|re)|none|upright[ \d.]*|baseline|middle|sub|super"
    r"|(?:text-)?(?:top|bottom)|\d*x?\d+ *(?:px|像素)+|缩略图|縮略圖|缩图|縮圖|[有无無边邊]框|[左右无無]|居中|置中"
    r"|(?:alt|link|upright|page|class|lang|thumb(?:nail|time)?|start|end|替代(?:文本|文字)?|链接|連結) *=.*|",
    re.IGNORECASE | re.DOTALL,
)

_NOT_PROSE = (
    "ref|references|math|chem|ce|score|timeline|graph|hiero|imagemap|mapframe|maplink|inputbox|categorytree|"
    "templatedata|indicator|includeonly|source|syntaxhighlight|style|script|rp|rt"
)
_BLOCK_TAGS = "blockquote|caption|center|dd|div|dl|dt|gallery|h[1-6]|hr|li|ol|p|poem|pre|table|tbody|td|th|thead|tr|ul"
_INLINE_TAGS = (
    "abbr|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|ins|kbd|mark|noinclude|nowiki|onlyinclude|q|rb|ruby|s|samp|"
    "section|small|span|strike|strong|sub|sup|templatestyles|time|tt|u|var|wbr"
)
# Neither runs past the next of its kind, so one that was never closed takes no prose with it.
_COMMENT_OR_ELEMENT = re.compile(
    r"<!--(?:(?!<!--).)*?-->"
    rf"|<(?P<name>{_NOT_PROSE}|nowiki|pre|gallery)(?:\s[^<>]*)?(?<!/)>"
    r"(?P<content>(?:[^<]++|<(?!/?(?P=name)\b))*+)</(?P=name)\s*>",
    re.IGNORECASE | re.DOTALL,
)
_TAG = re.compile(
    rf"</?(?:(?P<block>{_BLOCK_TAGS})|(?P<space>br)|{_INLINE_TAGS}|{_NOT_PROSE})"
    r"(?:\s++[\w:-]++\s*+=[^<>\n]*+)?[\s/]*+>",
    re.IGNORECASE,
)
_SWITCH = re.compile(r"__(?:[A-Z]+(?:_[A-Z]+)*|(?i:(?:no|force)?toc)|[无無]?目[录錄])__")
_QUOTES = re.compile("''+")
_ENTITY = re.compile(r"&#?\w{1,31};", re.ASCII)
_BRACKET_OR_LINE = re.compile(r"\{\{|\}\}|\[\[|\]\]|\n")
_TABLE_START = re.compile(r"^[ \t:]*+\{\|", re.MULTILINE)
_TABLE_LINE = re.compile(r"^[ \t]*+([|!])(.*)", re.MULTILINE)
_CELL_ATTRIBUTES = re.compile(
    r"""^(?:\s*(?:style|class|v?align|bgcolor|width|scope|colspan|rowspan)\s*=\s*(?:"[^"]*"|[^\s"]+))+"""
)

# In -{{a}}- the braces are a template's.
_CONVERSION = re.compile(r"-\{(?!\{[^{])((?:(?!-\{(?!\{[^{])).)*?)\}-(?!\})", re.DOTALL)
_CONVERSION_FLAGS = re.compile(r"((?:[ADHNRT;\s-]|zh(?:-[a-z]+)?+)*+)\|")
_VARIANT = re.compile(r"(?:^|;)(?:[^;]*=>)?\s*+(zh(?:-[a-z]+)?)\s*:")

_FIRST, _SECOND, _LAST, _ALL = slice(1), slice(1, 2), slice(-1, None), slice(None)
# The unnamed parameters that each template shows. Any other template is taken for a box, a notice or a citation.
_SHOWN = [
    (r"lang|script|transl|transliteration|langx|font ?colou?r|colou?r|resize|columns-list|legend|ruby-zh", _LAST),
    (r"lang-[a-z-]+|nowrap|nobr|nobold|noitalic|small(?:er)?|big|larger?|sc|small ?caps|em|strong|su[bp]", _FIRST),
    (r"var|mvar|abbr|tooltip|vanchor|angbr|vr|cent(?:er|re)|flag|flagcountry|ill|interlanguage link|val", _FIRST),
    (r"(?:block|c|r)?quote|quotation|quote box|bquote|poem ?quote|plain ?list|flat ?list|ruby|引用|引文", _FIRST),
    (r"link-[a-z]+|[a-z]{2}-link|le|lj|ilh|internal link helper/[a-z]+|仮リンク|地链|地鏈|按|专|專", _FIRST),
    (r"hlist|ubl|unbulleted list|(?:bulleted|ordered) list|nihongo|s?frac|as of|sortname|hms|uss|zh|bd", _ALL),
    (r"sort", _SECOND),
]
_SHOWN_PATTERNS = [(re.compile(names), shown) for names, shown in _SHOWN]
_PROSE_PARAMETER = re.compile(r"(?:(?:image|map)[ _]?)?caption\d*|footer|quote|text|shortsummary")
_CITATION = re.compile(r"v?cit(?:e|ation)|sfn|harv|refn|efn")
_PUNCTUATION = {
    **dict.fromkeys(["snd", "spnd", "spaced ndash", "ndash", "mdash", "mdashb", "·", "dot"], " – "),
    **dict.fromkeys(["nbsp", "thinsp", "spaces", "br", "break"], " "),
    "'": "'",
    "'s": "'s",
    "=": "=",
    "!": "|",
    "!!": "||",
}


class TooTangled(Exception):
    """The page cannot be parsed, or not in reasonable time."""


def _without_comment_or_element(match: re.Match[str]) -> str:
    name, content = (match["name"] or "").lower(), match["content"]
    if name in ("nowiki", "pre"):
        literal = re.sub(r"[<\[\]{}|'!_=*]", lambda mark: f"&#{ord(mark[0])};", content)
        return f"\n\n{literal}\n\n" if name == "pre" else literal
    if name == "gallery":
        lines = _COMMENT_OR_ELEMENT.sub(_without_comment_or_element, content).splitlines()
        return "".join(f"[[File:image|{line.partition('|')[2]} ]]\n" for line in lines)
    return " " if name in ("math", "chem", "ce") else ""


def _without_tag(match: re.Match[str]) -> str:
    # Line feeds would end a table's row or a link too early, so they stay hidden until the end.
    return "&#10;&#10;" if match["block"] else " " if match["space"] else ""


def _without_quotes(line: str) -> str:
    if line.count("'''") % 2:  # in ''Iliad'''s, the third is an apostrophe
        line = re.sub(r"(?<=\w)'''(?=s\b)", "&#39;", line)
    return _QUOTES.sub(lambda quotes: "'" if len(quotes[0]) == 4 else "", line)


def _converted(match: re.Match[str]) -> str:
    """Give what a mainland reader sees of -{zh-cn:软件;zh-tw:軟體}-."""
    rule = match[1]
    if flags := _CONVERSION_FLAGS.match(rule):
        if set(flags[1]) & set("HT") or flags[1].strip() == "-":  # these only set a rule or the title
            return ""
        rule = rule[flags.end() :]
    _, *parts = _VARIANT.split(rule)
    variants = dict(zip(parts[::2], parts[1::2], strict=True))
    if not variants:
        return rule
    return (variants.get("zh-cn") or variants.get("zh-hans") or parts[1]).strip("; \n")


def _preprocessed(source: str) -> str:
    text = _COMMENT_OR_ELEMENT.sub(_without_comment_or_element, source)
    text = _TAG.sub(_without_tag, text).replace("<", "&lt;")
    text = "\n".join(_without_quotes(line) if "''" in line else line for line in text.split("\n"))
    for _ in range(2):  # one conversion may hold another
        text = _CONVERSION.sub(_converted, text)
    # As the start of a row, the line loses its attributes all the same, and the parser sees no table.
    return _TABLE_START.sub("|-", _SWITCH.sub("", text))


def _without_unclosed(text: str) -> str:
    """Opening brackets that nothing closes become spaces."""
    opened: list[re.Match[str]] = []
    unclosed: list[re.Match[str]] = []
    templates = 0
    for mark in _BRACKET_OR_LINE.finditer(text):
        if mark[0] in ("{{", "[["):
            opened.append(mark)
            if mark[0] == "{{":
                templates += 1
        elif mark[0] == "]]" and opened and opened[-1][0] == "[[":
            opened.pop()
        elif mark[0] == "}}" and templates:
            while (last := opened.pop())[0] == "[[":
                unclosed.append(last)
            templates -= 1
    kept, start = [], 0
    for mark in sorted(unclosed + opened, key=lambda mark: mark.start()):
        kept.append(text[start : mark.start()])
        start = mark.end()
    return " ".join([*kept, text[start:]])


def _pieces(text: str) -> Iterator[str]:
    """Cut the text at line ends outside all brackets, since backtracking grows with the square of a piece's length."""
    opened: list[str] = []
    start = 0
    for mark in _BRACKET_OR_LINE.finditer(text):
        if mark[0] in ("{{", "[["):
            opened.append("}}" if mark[0] == "{{" else "]]")
            if len(opened) > MAX_DEPTH:
                raise TooTangled(f"its templates or links are nested more than {MAX_DEPTH} deep")
        elif opened and mark[0] == opened[-1]:
            opened.pop()
        elif mark[0] == "\n" and not opened and mark.end() - start > PIECE:
            yield text[start : mark.end()]
            start = mark.end()
    yield text[start:]


def _backtracking(piece: str) -> int:
    """At worst, the parser reads to the end from each bracket, and to the line's end from each = of a heading."""
    brackets = piece.count("{{") + piece.count("[") - piece.count("[[")
    headings = sum(line.count("=") * len(line) for line in piece.split("\n") if line.startswith("="))
    return brackets * len(piece) + headings


def _cells(line: re.Match[str]) -> str:
    mark, rest = line.groups()
    if mark == "|" and rest.startswith("-"):
        return ""
    cells = (rest.replace("!!", "||") if mark == "!" else rest.lstrip("+}")).split("||")
    # Attributes end at a bar, unless a template was to supply it.
    return "".join(f"\n{_CELL_ATTRIBUTES.sub('', cell.split('|', 1)[-1])}\n" for cell in cells)


def _quantity(values: list[str]) -> list[str]:
    """Give the numbers and the unit that the editor wrote in a template such as {{convert|5|to|10|km|mi}}."""
    end = 2
    while end < len(values) - 1 and re.fullmatch(r"[-−]?[\d.,/+]+", values[end]):
        end += 2
    return values[:end]


class Wiki:
    def __init__(self, namespaces: Mapping[str, int]) -> None:
        self._namespaces = _ALIASES | {name.lower(): number for name, number in namespaces.items()}

    def prose(self, source: str) -> str:
        """Give the page's text, with a blank line between paragraphs, headings, list items, captions and cells."""
        pieces = list(_pieces(_without_unclosed(_preprocessed(source))))
        if sum(map(_backtracking, pieces)) > MAX_BACKTRACKING:
            raise TooTangled("it has too much markup in one line or template")
        try:
            text = "".join(self._text(mwparserfromhell.parse(piece, skip_style_tags=True)) for piece in pieces)
        except (ParserError, RecursionError) as error:
            raise TooTangled(f"the parser failed with {type(error).__name__}") from None
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _TABLE_LINE.sub(_cells, text))
        return re.sub(r"\n{3,}", "\n\n", "\n".join(line.strip() for line in text.split("\n"))).strip()

    def _text(self, code: Wikicode | None) -> str:
        return "" if code is None else "".join(map(self._node, code.nodes))

    def _node(self, node: Node) -> str:
        match node:
            case Text() | HTMLEntity():
                return str(node)
            case Wikilink():
                return self._link(node)
            case Template():
                return self._template(node)
            case ExternalLink():
                return self._text(node.title) if node.brackets else str(node)
            case Heading():
                return f"\n{self._text(node.title)}\n"
            case Tag():  # only the marks of lists and rules are left
                return f"&#10;&#10;{self._text(node.contents)}"
        return ""

    def _link(self, link: Wikilink) -> str:
        title, label = self._text(link.title).strip(), self._text(link.text)
        prefix, colon, name = title.removeprefix(":").partition(":")
        namespace = self._namespaces.get(prefix.strip().replace("_", " ").lower()) if colon else None
        # A leading colon makes an ordinary link of an image, a category or another language's page.
        if colon and not title.startswith(":"):
            if namespace == FILE:
                captions = [part for part in label.split("|") if not _IMAGE_OPTION.fullmatch(part.strip())]
                return f"&#10;&#10;{captions[-1]}&#10;&#10;" if captions else ""
            if namespace == CATEGORY or (namespace is None and not label and _LANGUAGE.fullmatch(prefix)):
                return ""
        return label or (_INTERWIKI.sub("", title.removeprefix(":")) if namespace is None else name)

    def _template(self, template: Template) -> str:
        name = str(template.name).strip().replace("_", " ").lower()
        if name in _PUNCTUATION:
            return _PUNCTUATION[name]
        if name.startswith("formatnum:"):
            return self._text(template.name).partition(":")[2]
        if _CITATION.match(name):
            return ""
        parameters = {str(parameter.name).strip().lower(): parameter.value for parameter in template.params}
        unnamed = [value for key, value in parameters.items() if key.isdigit()]
        if name in ("convert", "cvt"):
            shown = _quantity([self._text(value).strip() for value in unnamed])
        elif name in ("tsl", "translink"):  # a language, the title there, the title here, and perhaps a label
            shown = [text for value in unnamed[1:4] if (text := self._text(value).strip())][-1:]
        else:
            which = next((which for names, which in _SHOWN_PATTERNS if names.fullmatch(name)), slice(0))
            shown = [self._text(value) for value in unnamed[which]]
        apart = [self._text(value) for key, value in parameters.items() if _PROSE_PARAMETER.fullmatch(key)]
        return " ".join(shown) + "".join(f"&#10;&#10;{text}&#10;&#10;" for text in apart if text.strip())
