from hypothesis import given
from hypothesis import strategies as st

from tornado_crawl.refresh.noise import NoisyLines, is_noise

WORDS = st.lists(st.sampled_from(["price", "5", "of", "kettle", "12.50"]), min_size=1, max_size=30)


@given(WORDS, st.data())
def test_a_token_is_noise_and_any_other_edit_is_not(words, data):
    place, other = (data.draw(st.integers(0, len(words) - 1)) for _ in range(2))

    def text(words, token):
        return " ".join([*words[:place], token, *words[place:]])

    old = text(words, "t0")
    assert is_noise(old, text(words, "t1"), text(words, "t2"))
    for replacement in (["new"], [], [words[other], "more"]):
        edited = [*words[:other], *replacement, *words[other + 1 :]]
        assert not is_noise(old, text(edited, "t1"), text(edited, "t2"))


def test_a_line_is_taken_for_noise_only_while_no_page_has_had_it_steady():
    lines, old, new = NoisyLines(), "Kettle\nBid: 5", "Kettle\nBid: 6"
    for _ in range(8):
        assert not lines.explain(old, new)
        lines.learn("Lamp\nBid: 1", "Lamp\nBid: 2")
    assert lines.explain(old, new)
    assert not lines.explain(old, "Kettles\nBid: 6")
    assert not lines.explain("Bid: 1\nBid: 5", "Bid: 1\nBid: 6")
    lines.learn(new, new)
    assert not lines.explain(old, new)


def test_a_wall_or_a_stale_cache_on_the_second_fetch_hides_no_change():
    old, new = "The kettle costs 5", "The kettle costs 6"
    assert not is_noise(old, new, "Please wait")
    assert not is_noise(old, new, old)
