import numpy as np
import pytest

from metasearch_agents.world.text.mining import mine

TITLES = {
    "English": (
        ["Large language models for law", "Probing large language models", "Are large language models fair?"],
        ["A self-driving car in snow", "The self-driving car and you", "Testing a self-driving car"],
        ["large language models", "self-driving car"],
    ),
    "Chinese": (
        ["机器学习入门", "浅谈机器学习", "用机器学习预测天气"],
        ["姚明加盟火箭队", "专访姚明", "球迷喜爱的姚明退役"],
        ["机器学习", "姚明"],
    ),
    "Persian": (
        ["شبکه\u200cهای عصبی در پزشکی", "آموزش شبکه\u200cهای عصبی", "کاربرد شبکه\u200cهای عصبی و آمار"],
        ["جام جهانی در قطر", "قهرمان جام جهانی", "ایران به جام جهانی رفت"],
        ["شبکه\u200cهای عصبی", "جام جهانی"],
    ),
}


@pytest.mark.parametrize("language", TITLES)
def test_whole_phrases_are_mined_as_written_and_their_fragments_are_not(language):
    first, second, expected = TITLES[language]
    asked = mine(first + second, [""] * 6, np.repeat([1, 2], 3), 100, 0)
    assert [(each.text, each.category) for each in asked] == list(zip(expected, [1, 2], strict=True))


def test_every_category_gets_a_query_however_few_are_asked_for():
    first, second, expected = TITLES["English"]
    asked = mine([*first, *second, "On Moss."], [""] * 7, np.array([1, 1, 1, 2, 2, 2, 4]), 1, 0)
    assert {each.category: each.text for each in asked} == {1: expected[0], 2: expected[1], 4: "on moss"}


def test_a_navigational_query_is_a_title_that_no_other_document_has():
    asked = mine(["Red fox", "Red fox", "Red fox", "Blue whale"], [""] * 4, np.ones(4, int), 10, 0.9)
    assert [(each.text, each.document) for each in asked] == [("red fox", None), ("blue whale", 3)]
