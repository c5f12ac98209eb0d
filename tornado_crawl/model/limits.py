"""Every fixed limit and cache size, in one place. `docs/limits.md` explains them to users."""

KIB = 1024
MIB = 1024 * KIB

PARSED_SIZE = 32 * MIB  # both unless --max-size says otherwise
FILE_SIZE = 16 * 1024 * MIB

SLOWEST_BODY = 1 * KIB  # a second, taken over one --timeout; anything slower is a drip
UNSIZED_BODY_TIME = 3600.0  # seconds for a body that declares no length, and may never end
XML_PAGE_SIZE = 2 * MIB  # an XML file up to this size is downloaded to see whether it is XHTML
KEPT_SIZE = 64 * MIB  # of a body in the state

TAGS = 2_000_000  # start tags in a page or a sitemap
PAGE_TIME = 60.0  # processor seconds for a child process to read a page of up to PARSED_SIZE
PAGE_MEMORY = 1024 * MIB  # and the memory that it may take
HEAVY_SIZE = 4 * MIB  # a page with more of either is read in a child process
HEAVY_TAGS = 250_000
HEAVY_TAGS_FOR_XPATH = 10_000
OVERLAP = 20  # how many times over a selector's nested matches may hold a page

URL_LENGTH = 8 * KIB
LINKS_PER_PAGE = 100_000
TITLE_LENGTH = 2_000
REDIRECTS = 20
RANGE_SIZE = 10**15

ROBOTS_SIZE = 512 * KIB  # RFC 9309 asks for at least 500 KiB
ROBOTS_REDIRECTS = 5
ROBOTS_LIFETIME = 24 * 3600.0
LONGEST_WAIT = 900.0  # seconds of Crawl-delay or Retry-After
REDOS = 4  # of one record, for doubts that were disproved
REFRESH_PATIENCE = 5.0  # seconds for a host that is down from a refresh's first request

SITEMAP_SIZE = 50 * MIB  # both from sitemaps.org
SITEMAP_ENTRIES = 50_000

TABLE_CELLS = 4_000_000
LISTING_TRAIL = 32  # a page is compared with the first of its listing, and this many before it
LISTING_IDLE_PAGES = 50

TRAP_SAME_SEGMENT = 5
TRAP_REPEATED_SEGMENTS = 8
TRAP_PATH_SEGMENTS = 40
TRAP_QUERY_GROWTH = 10
SAME_PAGES = 20  # these nine count pages that showed nothing new
FACET_PAGES = 50
FILTER_PAIR_PAGES = 500
REPEATS_IN_A_ROW = 100
ECHO_PAGES = 20_000
MONTHS_IN_A_ROW = 60
MONTH_PAGES = 200
DAYS_IN_A_ROW = 400
DAY_PAGES = 800
WATCHED_DEPTH = 30  # this many links from a start URL, any page may be part of a series
LINES_SEEN = 1_500_000
VARIANTS_KNOWN = 100_000

REQUESTS_PER_PAGE = 1_000  # in the browser
LOAD_MORE_ROUNDS = 50  # of --scroll and --click
ROUNDS_FOR_ROWS = 500  # the same, in a job that reads values
PAGE_TURNS = 5_000  # by clicks on --next
DRIVEN_PAGES = 100_000  # of which a run knows whether their steps have posted a form
EVENT_STREAM_TIME = 2.0  # seconds for which one is read
TABS = 16
PAGES_PER_TAB = 100  # a tab's memory grows with each
BROWSER_CACHE = 64 * MIB
BROWSER_BODY = 64 * MIB  # it goes in Base64, in one DevTools message of at most 100 MiB

BODY_IN_MEMORY = 2 * MIB  # a longer body waits in a temporary file until it is complete
SEEN_CACHE = 340_000  # a dict doubles its table at 349,525
LINK_CACHE = 100_000
CACHED_URL_LENGTH = 300
ACTIVE_HOSTS = 10_000
ROBOTS_CACHE = 8 * MIB


def tag_limit_passed(markup: bytes) -> int | None:
    """Return the limit on tags if there are more. It grows with a size limit that was raised."""
    most = TAGS * max(len(markup), PARSED_SIZE) // PARSED_SIZE
    is_within = len(markup) <= most or markup.count(b"<") - markup.count(b"</") <= most
    return None if is_within else most
