"""What a column's name says that it holds."""

import re
from enum import Enum, auto
from functools import lru_cache

from lexloom.corpus.readers.paths import Path, keys_of, plain_name


class Role(Enum):
    USUAL = auto()
    TEXT = auto()
    TITLE = auto()
    METADATA = auto()
    UNKNOWN = auto()


USUAL_NAMES = ("text", "content", "body")
MESSAGE_LISTS = {
    "messages",
    "comments",
    "replies",
    "thread",
    "turns",
    "conversation",
    "conversations",
    "dialog",
    "dialogue",
}
_ID_WORDS = {
    "key",
    "number",
    "no",
    "num",
    "ref",
    "reference",
    "subject",
    "title",
    "编号",
    "編號",
    "标题",
    "標題",
    "主题",
    "号",
}
_NAMES = {
    Role.TEXT: """text content body review comment question answer reply replies sentence paragraph feedback tweet
        utterance 文本 内容 正文 评论 评价 留言 问题 回答 回复 句子 內容 評論 評價 問題""",
    Role.TITLE: "title subject headline heading 标题 主题 標題",
    Role.METADATA: """id uuid key name username author user customer reviewer sender speaker role from by email phone
        address street city country location date time timestamp created updated url uri link path file filename
        status error label category categories class type tag keyword language lang rating score
        编号 姓名 名称 名字 昵称 作者 用户 用户名 客户 邮箱 电话 地址 住址 城市 日期 时间 链接 网址 状态 标签 类别 分类
        类型 评分 編號 名稱 用戶 電話 時間 狀態 標籤""",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
_HAN_NAMES = "|".join(sorted((name for name in _ROLES if not name.isascii()), key=len, reverse=True))
_PART = re.compile(rf"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|{_HAN_NAMES}|[^\W\d_]")


def _parts(name: str) -> list[str]:
    """Split `reviewText`, `review_text` or 评论内容 into words, in the singular where that is known."""
    parts = map(str.lower, _PART.findall(name))
    return [part.removesuffix("s") if part.removesuffix("s") in _ROLES else part for part in parts]


def _role_of_key(key: str) -> Role:
    if plain_name(key) in USUAL_NAMES:
        return Role.USUAL
    parts = _parts(key[-100:])
    if {"status", "error", "address"}.intersection(parts):  # as in `status_text` and `address_line`
        return Role.METADATA
    return _ROLES.get(parts[-1], Role.UNKNOWN) if parts else Role.UNKNOWN


@lru_cache(maxsize=4096)
def role_of(path: Path) -> Role:
    """The last key decides. If it says nothing, as in `author.first`, the key above it can mark it as metadata."""
    roles = [_role_of_key(key) for key in keys_of(path)[-2:]]
    return Role.METADATA if roles == [Role.METADATA, Role.UNKNOWN] and path[-2] is not None else roles[-1]


def looks_like_id(key: str) -> bool:
    """Tell whether a key names one record, as `ticket_id`, `ticketId`, `uuid` and `subject` do."""
    parts = _parts(key[-100:])
    return bool(parts) and (parts[-1] in _ID_WORDS or parts[-1].endswith("id"))


def is_inside_text(path: Path) -> bool:
    """Tell whether a key above the last one names text or messages, as `comments` does in `comments[].said`."""
    return any(
        plain_name(key) in MESSAGE_LISTS or _role_of_key(key) in (Role.USUAL, Role.TEXT) for key in keys_of(path)[:-1]
    )


def is_known_name(cell: str) -> bool:
    """Every word must be known, since `wrong address` is a review and `customer address` a heading."""
    parts = _parts(cell[:100])
    return bool(parts) and all(part in _ROLES for part in parts) and not re.search(r"[!?。\uff01\uff1f]", cell)
