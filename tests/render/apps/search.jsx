import { useState } from "react";
import { createRoot } from "react-dom/client";

function Search() {
  const [q, setQuery] = useState(""), [kind, setKind] = useState(""), [hits, setHits] = useState([]);
  const find = async () => setHits(await (await fetch(`/api/${kind}?${new URLSearchParams({ q })}`)).json());
  return (
    <main>
      <input id="q" value={q} onChange={(event) => setQuery(event.target.value)} />
      <select id="kind" value={kind} onChange={(event) => setKind(event.target.value)}>
        {["", "a", "b"].map((each) => <option key={each}>{each}</option>)}
      </select>
      <button data-kind={kind} disabled={!q} onClick={find}>Find</button>
      <ul>{hits.map((hit) => <li key={hit}>{hit}</li>)}</ul>
    </main>
  );
}

createRoot(document.getElementById("root")).render(<Search />);
