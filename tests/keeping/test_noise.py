import pytest
from hypothesis import given
from hypothesis import strategies as st

from tornado_crawl.refresh.noise import KnownLines, is_noise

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


@pytest.mark.parametrize(("again", "verdict"), [("Bid: 3", "same"), ("Bid: 2", "changed")])
def test_a_line_is_known_only_while_all_pages_agree_on_it(again, verdict):
    lines, old, new = KnownLines(), "Kettle\nBid: 5", "Kettle\nBid: 6"
    for _ in range(8):
        assert not lines.verdict(old, new)
        lines.learn("Bid: 1", "Bid: 2", again)
    assert lines.verdict(old, new) == verdict
    assert not lines.verdict(old, "Kettles\nBid: 6")
    assert not lines.verdict("Bid: 1\nBid: 5", "Bid: 1\nBid: 6")
    lines.learn("Bid: 1", "Bid: 2", "Bid: 2" if verdict == "same" else "Bid: 3")
    assert not lines.verdict(old, new)


def test_a_wall_or_a_stale_cache_on_the_second_fetch_hides_no_change():
    old, new = "The kettle costs 5", "The kettle costs 6"
    assert not is_noise(old, new, "Please wait")
    assert not is_noise(old, new, old)
