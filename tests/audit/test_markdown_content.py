"""Which part of a page is its content."""

import pytest

from tests.audit.markdown_helpers import markdown

PROSE = "A sentence that is long enough to count as prose, as those of an article are. " * 4
ARTICLE = "<h1>Title</h1>" + "".join(f"<p>{n}. {PROSE}</p>" for n in "ABCD")
LINKS = "".join(f"<a href=/{n}><img src=/{n}.png>Noise {n}</a>" for n in range(4))
MENU = "<ul>" + "".join(f"<li><a href=/{n}>Noise {n}</a>" for n in range(9)) + "</ul>"
QUESTIONS = f"<div><h3>Is it Kept?</h3>{PROSE[:80]}</div>" * 3


@pytest.mark.parametrize(
    "noise",
    [
        "<header>Noise</header>",
        "<aside>Noise</aside><footer>Noise</footer>",
        "<div role=dialog>Noise</div>",
        "<div class=CookieBanner_root__x1>Noise</div>",
        "<div id=related-posts>Noise</div>",
        "<div class=ad-58ad1d2>Noise</div><div class=css-58ad1d2-Sidebar>Noise</div>",
        f"<div id=comments>{f'<p class=comment>Noise {PROSE}</p>' * 20}</div>",
        f"<div>{LINKS}</div>",
        "<form><label>Noise<input></label></form>",
        f"<footer><div role=dialog>{f'<p>Noise {PROSE}</p>' * 90}</div></footer>",
        "<span class=sr-only>Noise</span>",
        "<div><img alt=Noise><label for=menu>Noise</label></div>",
        "<div class=photo-credit>Noise</div>",
        "<div>© Noise</div>",
        "<div><a class='btn btn-primary' href=/buy>Noise</a></div>",
        "<div><a rel='category tag' href=/noise>Noise</a></div>",
        "<div><label><input type=radio>Noise</label></div>",
        "<div class=d-none>Noise</div>",
        f"<div x-show=signup><p>Noise {PROSE}<input></div>",
        f"<div id=sidebar>{f'<div>Noise {PROSE}</div>' * 9}</div>",
        f"<blockquote>Noise said:<p>B. {PROSE}</blockquote>",
        f"<div class=box><a href=/author/noise>Noise</a> {PROSE[:80]}</div>",
    ],
)
def test_what_surrounds_an_article_is_left_out(noise):
    assert markdown(f"<div>{ARTICLE}{noise}</div>") == markdown(ARTICLE)


@pytest.mark.parametrize(
    "markup",
    [
        f"<div class=sidebar-layout>{ARTICLE}Kept</div>",
        f"<form>{ARTICLE}Kept</form>",
        f"{ARTICLE}<div class=tag-social>Kept</div>",
        f"{ARTICLE}<div class='element-58ad1d2 column_b8ce28-ad'>Kept</div>",
        f"{ARTICLE}<section id=related-work><h2>Related work</h2>Kept</section>",
        f"<main>{ARTICLE}<section id=FeedbackLoops><h2>Feedback loops</h2>Kept</section></main>",
        f"<main>{ARTICLE}<section id=FeedforwardAndFeedback>Kept</section></main>",
        f"<h1>Events</h1>{'<div class=search-card>Kept</div>' * 9}",
        "".join(f"<div><h2>Paper {n}</h2><a href=/{n}.pdf>Kept</a></div>" for n in range(4)),
        f"{ARTICLE}<aside class=quote>Kept</aside>",
        f"{ARTICLE}<button>Will this be Kept?</button>",
        f"<article>{ARTICLE}</article><article>Kept</article>",
        f"<article>{ARTICLE}</article><div><pre>Kept</pre></div>",
        f"<h1>Posts</h1>{'<div><h2>A post</h2><div><a href=/by/kept>Kept</a></div></div>' * 4}",
        f"{ARTICLE}<div class=mobile>Kept, since it is the only copy of what it has to say.</div>",
        f"{ARTICLE}<div class=share><pre>Kept</pre></div>",
        f"{ARTICLE}<blockquote>Said<footer>Kept</footer></blockquote>",
        f"{ARTICLE}<h2>See also</h2><div><ul>{'<li><a href=/x>Kept</a>' * 4}</ul></div>",
        f"<div>{ARTICLE}</div><p>Kept</p>",
        f"<h1>Kept</h1><main>{ARTICLE.replace('h1', 'h2')}</main>",
        f"<div id=question>Kept {PROSE}</div><div class=answers>{ARTICLE * 2}</div>",
        f"<h1>Papers</h1>{f'<div class=meta>Kept {PROSE}</div>' * 9}",
        f"{ARTICLE}<h3><button aria-expanded=false>Why</button></h3><div hidden>Kept</div>",
        f"<h1>A thread</h1><div class=comment><p>Kept {PROSE}</div>",
        f"<h1>A listing</h1><div>{LINKS.replace('Noise', 'Kept')}</div>",
        f"<div style='display: none'>{ARTICLE}Kept</div>",
        f"<article>{ARTICLE}</article><div>{QUESTIONS}</div>",
        f"<div class=text>{ARTICLE * 2}</div><div>{QUESTIONS}</div>",
        f"<div><h1>Top</h1><p>Kept {PROSE[:80]}</div><div class=x>{f'<p>{PROSE}' * 9}</div>",
        f"{ARTICLE}<div><figure><img src=/a.png><figcaption>© Kept</figcaption></figure></div>",
        f"<div><h1>A</h1>{PROSE}</div><div>See also{MENU.replace('Noise', 'Kept')}</div>",
        f"<div>{LINKS.replace('Noise', 'Kept') * 9}</div><h1>A late title</h1>",
        f"<h1>Posts</h1>{'<article><h2>A post</h2><footer>Kept</footer></article>' * 3}",
        f"{ARTICLE}<div class='hidden md:block'>Kept</div>",
        f"{ARTICLE}<div x-show=more>Kept {PROSE}</div>",
        f"{ARTICLE}<div class=accordion><div class=hidden>Kept</div></div>",
        f"{ARTICLE}<div class=section__dropdown><p>Kept {PROSE}</div>",
        f"{ARTICLE}<div><a class=button href=/a.zip>Kept</a></div>",
        f"{ARTICLE}<p>Press <a class=button href=/a>Kept</a> next.",
        "".join(f"<div><h2>Hotel {n}</h2><a class=btn href=/{n}>Kept</a></div>" for n in range(4)),
        f"{ARTICLE}<dl><dt>A paper<dd><div class=list-comments>Kept</div></dl>",
        f"<div><h2><a href=/1>#1</a> <a href=/new>Kept</a></h2>{ARTICLE}</div>",
        f"<h1>Staff</h1>{'<div itemtype=//schema.org/Person><a href=/a>A</a> Kept</div>' * 3}",
        f"<div id=app></div><noscript>{ARTICLE}Kept</noscript>",
        f"<meta name=generator content=Sphinx><main>{ARTICLE}<aside class=sidebar>Kept</aside>",
    ],
)
def test_content_that_looks_like_furniture_stays(markup):
    assert "Kept" in markdown(markup)


def test_what_comes_after_a_marked_article_is_left_out():
    markup = f"<article>{ARTICLE}</article><p>Noise {PROSE}</p>"
    assert markdown(markup) == markdown(ARTICLE)


@pytest.mark.parametrize("opening", ["<article>", "<article><div class=entry-content>"])
def test_an_article_may_be_shorter_than_what_comes_after_it(opening):
    markup = f"{opening}{ARTICLE}</article><div>{f'<p>Noise {PROSE}' * 20}</div>"
    assert markdown(markup) == markdown(ARTICLE)


def test_a_header_and_a_footer_need_no_name():
    page = f"<div class=a><h1>A lamp</h1><p>{PROSE}</div>"
    assert markdown(f"<div>{MENU}</div>{page}<div>Noise{MENU}</div>") == markdown(page)


def test_a_text_that_is_only_ever_indented_may_be_said_twice():
    options = "".join(f"<h2>{name}</h2><blockquote>Kept {PROSE}</blockquote>" for name in "AB")
    assert markdown(ARTICLE + options).count("Kept") == 2


@pytest.mark.parametrize("authors", ["aaaaaaaaa", "abcdefghi"])
def test_the_last_items_of_a_listing_are_no_note_on_its_author(authors):
    items = (f"<div class=item>{PROSE}<a href=/author/{name}>Kept</a></div>" for name in authors)
    assert markdown("".join(items)).count("Kept") == len(authors)


def test_the_title_is_not_that_of_a_dialog():
    markup = f"<h1>Title</h1><main><aside><h1>Noise</h1></aside><p>{PROSE}</main>"
    assert markdown(markup) == f"# Title\n\n{PROSE.strip()}"


def test_a_thread_keeps_its_replies_and_who_wrote_them():
    replies = "".join(
        "<div class=comment><div class=post-meta>"
        f"<div itemprop=author itemtype=https://schema.org/Person><a href=/{name}>{name}</a>"
        f"<div>Posts: 7</div></div></div><p>Says {name}.</div>"
        for name in ("ann", "bob", "cy")
    )
    thread = f"<div itemtype=https://schema.org/DiscussionForumPosting>{ARTICLE}{replies}</div>"
    assert markdown(thread).split("\n\n")[5:] == [
        line
        for name in ("ann", "bob", "cy")
        for line in (f"[{name}](http://a/{name})", f"Says {name}.")
    ]
    assert markdown(ARTICLE + replies) == markdown(ARTICLE)


def test_a_listing_loses_its_copy_for_phones_and_keeps_its_words_apart():
    cards = "".join(f"<div><a href=/{n}>Film number {n}</a><b>2026</b></div>" for n in "abc")
    markup = f"<div class=on-mobile>{cards}</div><div>{cards}</div>"
    assert markdown(markup).split("\n\n") == [
        f"[Film number {n}](http://a/{n}) **2026**" for n in "abc"
    ]


def test_a_short_blog_post_loses_its_comments_too():
    comments = f"<ol class=commentlist>{f'<li>{PROSE}' * 9}</ol>"
    assert markdown(f"<h1>Top</h1><div class=entry-content>Hi</div>{comments}") == "# Top\n\nHi"


def test_a_short_page_loses_only_plain_furniture():
    markup = "<header>Logo</header><header><h1>Top</h1></header>Hi<aside>Ad</aside><footer>©"
    assert markdown(markup) == "# Top\n\nHi"
