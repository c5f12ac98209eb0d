"""How the peers start Chromium: as fast as they can, and with no way beyond loopback."""

import os

# Playwright's `route` would turn the cache off, so images are blocked by a setting instead.
ARGUMENTS = [
    "--disable-gpu",
    "--blink-settings=imagesEnabled=false",
    "--enable-features=NetworkServiceInProcess2",
    "--disable-features=RenderDocument,BackForwardCache,PaintHolding,MediaRouter,Translate,"
    "OptimizationHints,SpareRendererForSitePerProcess",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def launch_options(browser):
    return {"executable_path": browser, "args": ARGUMENTS, "chromium_sandbox": os.geteuid() != 0}


def import_crawl4ai(launch):
    os.environ |= {"CRAWL4_AI_BASE_DIRECTORY": ".", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    import crawl4ai
    from crawl4ai.browser_manager import BrowserManager

    BrowserManager._build_browser_args = lambda self: launch  # it has no option for the path
    return crawl4ai
