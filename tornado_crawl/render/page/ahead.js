// For a copy: finds what the page would ask for later, without clicking anything.

const SEARCH_BOX = "input:is([type=search], [name=q], [aria-label*=search i], [placeholder*=search i]), [role=search] input";

// webpack works out its chunks' names by a function, which it hands to any chunk that asks.
function chunksOfWebpack() {
  const urls = new List();
  const note = (runtime) =>
    listOf([runtime.u, runtime.miniCssF]).forEach((nameOfChunk) => {
      const source = nameOfChunk ? sourceOf(nameOfChunk) : "";
      const ids = /[{,]\s*(?:"([^"]+)"|(\w+))\s*:\s*["']|(\d+)\s*===|===\s*(\d+)/g;
      for (let id; (id = exec(ids, source)); ) {
        const word = id[1] ?? id[2] ?? id[3] ?? id[4];
        const name = runtime.p + nameOfChunk(id[1] || +word != +word ? word : +word);
        if (!test(/undefined/, name)) urls.push(hrefOf(new URL(name, dom.baseURI(document))));
      }
    });
  listOf(keys(window)).forEach((name) => {
    try {
      if (test(/^(webpack|rspack)Chunk/, name)) window[name].push([[firstNumber], {}, note]);
    } catch {} // it is the page's own code, and may be anything
  });
  return urls;
}

// A search box fetches its index when it is about to be used.
function lookAhead(triesSearch) {
  renew(true);
  const box = triesSearch && findAll(SEARCH_BOX).find(isUsable);
  if (box) {
    announce(box, MouseEvent, "mouseover");
    dom.focus(box);
  }
  const is_lazy = watched.size > 0 || dom.length(nodesIn(document, "img")) > 0;
  return bare({ chunks: chunksOfWebpack(), is_lazy });
}
