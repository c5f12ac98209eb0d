"""Two ways to get every row of a widget: `grid_peers.py PEER BROWSER URL WIDGET`.

Both run one script in the page, which is written for that widget and never sleeps. That is several
times as fast as Playwright's own `click`, or as Crawl4AI's sessions and its virtual scrolling.
"""

import json
import sys

import uvloop
from browser_launch import import_crawl4ai, launch_options

PEER, BROWSER, URL, WIDGET = sys.argv[1:]
LAUNCH = launch_options(BROWSER)
START = """
const $ = css => document.querySelector(css), all = css => [...document.querySelectorAll(css)];
const until = test => new Promise(done => {
  const look = () => test() && done(watcher.disconnect()), watcher = new MutationObserver(look);
  watcher.observe(document, {subtree: true, childList: true});
  look();
});
const rows = [];
"""
SCRIPTS = {
    "datatables": """
await until(() => $("tbody td + td"));
for (;;) {
  for (const {cells} of all("tbody tr"))
    rows.push({name: cells[0].textContent, town: cells[1].textContent});
  const next = $(".dt-paging-button.next"), first = $("tbody tr");
  if (next.matches(".disabled")) return rows;
  next.click();
  await until(() => $("tbody tr") != first);
}""",
    "ag-grid": """
await until(() => $(".ag-row [col-id=town]"));
const count = $("[aria-rowcount]").ariaRowCount - 1, height = $(".ag-row").offsetHeight;
let box = $(".ag-row");
while (!/auto|scroll/.test(getComputedStyle(box).overflowY)) box = box.parentElement;
for (;;) {
  for (const row of all(".ag-row")) {
    const [name, town] = ["name", "town"].map(id => row.querySelector(`[col-id=${id}]`));
    const index = row.getAttribute("row-index");
    if (town) rows[index] = {name: name.textContent, town: town.textContent};
  }
  let next = 0;
  while (rows[next]) next++;
  if (next == count) return rows;
  box.scrollTop = next * height;
  await until(() => $(`.ag-row[row-index="${next}"] [col-id=town]`));
}""",
}
SCRIPT = START + SCRIPTS[WIDGET]


async def playwright():
    from playwright.async_api import async_playwright

    async with async_playwright() as driver:
        page = await (await driver.chromium.launch(**LAUNCH)).new_page()
        await page.goto(URL, wait_until="commit")
        return await page.evaluate(f"async () => {{ {SCRIPT} }}")


async def crawl4ai():
    peer = import_crawl4ai(LAUNCH)
    config = peer.CrawlerRunConfig(
        cache_mode=peer.CacheMode.DISABLED,
        wait_until="commit",
        js_code=SCRIPT,
        delay_before_return_html=0,
        verbose=False,
    )
    async with peer.AsyncWebCrawler(config=peer.BrowserConfig(verbose=False)) as crawler:
        return (await crawler.arun(URL, config)).js_execution_result["results"][0]


if __name__ == "__main__":
    with open("out.jsonl", "w") as out:
        print(json.dumps({"url": URL, "items": uvloop.run(globals()[PEER]())}), file=out)
