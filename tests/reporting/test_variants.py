import json

from metasearch_sim.reporting.panel import Panel
from metasearch_sim.reporting.variants import draw_all


def panel(name, size, **lengths):
    menus = {menu: {number: str(number) for number in range(length)} for menu, length in lengths.items()}
    return Panel(name, "", "", menus, lambda **choice: choice | {"filling": "x" * size})


def test_a_small_panel_is_whole_and_a_large_one_takes_the_room_that_is_left():
    large, small = draw_all([panel("large", 1000, arm=2, point=100), panel("small", 10, arm=2)], room=21_000)
    assert len(small.figures) == 2
    assert len(large.figures) == 20
    assert list(large.menus["point"]) == list(range(0, 100, 11))
    assert [(each["arm"], each["point"]) for each in map(json.loads, large.figures[9:11])] == [(0, 99), (1, 0)]


def test_variants_larger_than_the_first_still_fit():
    growing = Panel("growing", "", "", {"point": dict.fromkeys(range(100), "")}, lambda point: {"x": "x" * 10 * point})
    (drawn,) = draw_all([growing], room=5000)
    assert len(drawn.figures) > 1
    assert sum(map(len, drawn.figures)) <= 5000


def test_two_arms_are_offered_however_little_room_there_is():
    (drawn,) = draw_all([panel("trees", 1000, user=10, arm=7)], room=10)
    assert [(each["user"], each["arm"]) for each in map(json.loads, drawn.figures)] == [(0, 0), (0, 1)]
