import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexloom.corpus import revision1
from lexloom.corpus.chinese import simplify

SIMPLIFIED = """
王乾 萧乾 乾隆 乾坤 乾符 徐乾学 宫商角徵羽 魏徵 文徵明 毕昇 哪吒 菜薹 什么 怎么 么 幺妹 著名 显著 原著 编著 合著 土著
鲁迅著 鲁迅等著 鲁迅著的书 王教授著的书 他所著的书 作家著有小说 有著名的 覆盖 颠覆文化 返回覆盖 狼藉 慰藉 瞭望 沈阳
著作 虽然著者说 沈从文 李承乾等人 古风乾隆 打坏 一坏就换 坏
"""
CONVERTED = """
乾燥:干燥 餅乾:饼干 乾杯:干杯 乾乾淨淨:干干净净 特徵:特征 象徵主義:象征主义 徵求:征求 蕭乾:萧乾 宮商角徵羽:宫商角徵羽
畢昇:毕昇 提昇:提升 看著:看着 隨著:随着 著急:着急 睡著了:睡着了 扮演著:扮演着 代表著希望:代表着希望 過著:过着
看著作業:看着作业 顯著:显著 魯迅著:鲁迅著 藉著:借着 藉口:借口 瞭解:了解 回覆:回复 顛覆信仰:颠覆信仰 沈默:沉默 瀋陽:沈阳
復甦:复苏 屬於單位:属于单位 關於戲劇:关于戏剧 以後:以后 這裡:这里 這裏:这里 甚麼:什么 什麼:什么 那麽:那么 衞生:卫生
路綫:路线 枱燈:台灯 麪包:面包 麵包:面包 山峯:山峰 羣衆:群众 啓動:启动 因爲:因为 説話:说话 敍述:叙述 化粧:化妆 屋簷:屋檐
祕密:秘密 大砲:大炮 暱稱:昵称 薴:苎 軟體:软体 滑鼠:滑鼠 網路:网路 餅乾店:饼干店
擦乾淨:擦干净 鳳梨乾:凤梨干 餅乾造型:饼干造型 徵文比賽:征文比赛
"""
JAPANESE = ["図書館", "東京の図書館", "東京に行きます", "時間がない", "電話ボックス"]
SPELLINGS = [(word, word) for word in SIMPLIFIED.split() + JAPANESE]
SPELLINGS += [tuple(pair.split(":")) for pair in CONVERTED.split()]


@pytest.mark.parametrize(("word", "expected"), SPELLINGS)
def test_a_word_has_one_spelling_whatever_is_in_its_line(word, expected):
    for other, simplified in [("", ""), ("这个", "这个"), ("這個", "这个"), ("人", "人"), ("ありがとう", "ありがとう")]:
        assert simplify(f"{other}，{word} {other}") == f"{simplified}，{expected} {simplified}"
    assert simplify(word) == expected
    assert simplify(expected) == expected


@pytest.mark.parametrize("before", ["", "我和", "記者", "导演"])
@pytest.mark.parametrize("after", ["", "說", "说", "的書", "等人", "笑了", "先生", "喜歡餅乾"])
def test_a_name_stays_inside_a_sentence(before, after):
    assert "王乾" in simplify(f"{before}王乾{after}")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("媽媽の廚房", "妈妈の厨房"),
        ("這是図書館", "这是図書館"),
        ("他說アニメ很好看", "他说アニメ很好看"),
        ("主題曲「時間よ止まれ」發行", "主题曲「時間よ止まれ」发行"),
        ("約翰・藍儂", "约翰・蓝侬"),
        ("他説這條綫很鋭利", "他说这条线很锐利"),
    ],
)
def test_chinese_beside_japanese_is_simplified(text, expected):
    assert simplify(text) == expected


@given(st.lists(st.sampled_from([*"乾徵著覆藉沈瀋迴於麼甚坏壞図のにア王看，a\0𠮷", *dict(SPELLINGS)])).map("".join))
def test_simplifying_twice_changes_nothing_more(text):
    once = simplify(text)
    assert len(once) == len(text)
    assert simplify(once) == once


def test_the_first_revision_keeps_its_spellings():
    assert [revision1.simplify(text) for text in ("王乾", "看著", "図書館", "衞生")] == [
        "王干",
        "看著",
        "図书馆",
        "衞生",
    ]


def test_libraries_load_only_when_they_are_needed():
    script = (
        "import sys; from lexloom.corpus.chinese import simplify; assert 'opencc' not in sys.modules;"
        "simplify('蘋果'); assert 'rjieba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
