// A table whose search, menus, order and position are all kept in the address. Only a screenful of
// its rows is ever in the document, which keeps it quick.

const ROWS_SHOWN = 50;
const ROWS_PRINTED = 2000;
const ITEMS_SHOWN = 3;
const ITEMS_UNFOLDED = 200;
const ITEMS_PRINTED = 25;
const MOST_IN_A_MENU = 40;

const slug = (name) => name.toLowerCase().replaceAll(" ", "-");

// The address is #VIEW?NAME=VALUE&...
function address() {
  const [, view, query] = /^#?([^?]*)\??(.*)/s.exec(location.hash);
  return { view, values: new URLSearchParams(query) };
}

// A link in every page's footer has as many sources as the site has pages, so lists unfold in parts.
function listOf(items, count) {
  const item = ([number, text, line]) =>
    make("li", {}, pageLink(number, line ? `:${line}` : ""), text ? [" ", quiet(text)] : []);
  const shown = make("ul", {}, items.slice(0, count).map(item));
  if (items.length > count) {
    const more = make("details", {}, make("summary", {}, `${NUMBER.format(items.length - count)} more`));
    const unfold = () => more.append(listOf(items.slice(count), ITEMS_UNFOLDED));
    more.addEventListener("click", unfold, { once: true });
    shown.append(make("li", {}, more));
  }
  return shown;
}

class Table {
  // `prefix` keeps the values of two tables in one view apart. Extra columns are only exported.
  constructor({ name, title, columns, extra = {}, rows }, prefix = "", screenful = ROWS_SHOWN) {
    Object.assign(this, { name, title, rows, prefix, screenful, rowWords: [] });
    this.all = Object.entries({ ...columns, ...extra })
      .map(([label, kind], index) => ({ ...KINDS[kind], label, kind, index, name: slug(label) }));
    this.columns = this.all.slice(0, Object.keys(columns).length);
    this.list = this.columns.find((column) => column.isList);
    this.build();
  }

  build() {
    const button = (label, onclick) => make("button", { type: "button", onclick }, label);
    this.search = make("input", {
      type: "search", placeholder: "Search", ariaLabel: `Search ${this.title}`,
      // Back undoes a whole search, not a letter of it.
      oninput: () => this.set({ q: this.search.value }, Boolean(this.get("q"))),
    });
    this.menus = this.columns.filter((column) => column.hasMenu).flatMap((c) => this.menuOf(c));
    // A phone shows no headings to click.
    this.order = make("select", {
      className: "order", ariaLabel: "Sort", onchange: () => this.set({ sort: this.order.value }),
    }, new Option("Sort", ""), this.columns.flatMap(({ label, name }) =>
      [new Option(`${label} ▲`, name), new Option(`${label} ▼`, `-${name}`)]));
    this.narrowing = button("", () => this.set({ on: "" }));
    this.position = make("output");
    this.back = button("Previous", () => this.turn(-this.screenful));
    this.next = button("Next", () => this.turn(this.screenful));
    this.headings = this.columns.map((column) =>
      make("th", { className: column.kind }, button(column.label, () => this.sortBy(column))));
    this.body = make("tbody");
    this.pager = make("div", { className: "tools pager" }, this.back, this.next);
    const save = button("Download CSV", () => download(`${this.name}.csv`, this.csvRows()));
    this.element = make("div", { id: `${this.prefix}table`, className: "table" },
      make("div", { className: "tools" }, this.search, this.narrowing, this.menus, this.order, this.position, save),
      make("table", {}, make("thead", {}, make("tr", {}, this.headings)), this.body),
      this.pager);
  }

  menuOf({ label, name, index }) {
    const counts = new Map();
    for (const row of this.rows) counts.set(row[index], (counts.get(row[index]) ?? 0) + 1);
    if (counts.size < 2 && !this.get(name)) return [];
    const common = [...counts].filter(([value]) => value).sort((a, b) => b[1] - a[1]);
    const menu = make("select", { name, ariaLabel: label, onchange: () => this.set({ [name]: menu.value }) },
      new Option(`${label}: any`, ""),
      common.slice(0, MOST_IN_A_MENU).map(([value, n]) => new Option(`${value} (${NUMBER.format(n)})`, value)));
    return [menu];
  }

  get(name) {
    return address().values.get(this.prefix + name) ?? "";
  }

  set(changes, replaces = false) {
    const { view, values } = address();
    for (const [name, value] of Object.entries({ from: "", ...changes })) {
      if (value) values.set(this.prefix + name, value);
      else values.delete(this.prefix + name);
    }
    history[replaces ? "replaceState" : "pushState"](null, "", `#${view}${values.size ? "?" : ""}${values}`);
    this.update();
  }

  sortBy({ name, isAmount }) {
    const [first, second] = isAmount ? [`-${name}`, name] : [name, `-${name}`];
    this.set({ sort: this.get("sort") === first ? second : first });
  }

  turn(rows) {
    this.set({ from: this.first + rows });
    this.element.scrollIntoView();
  }

  // Make the controls and the rows agree with the address.
  update(count = this.screenful, isPrinted = false) {
    const sort = this.get("sort");
    if (this.search.value !== this.get("q")) this.search.value = this.get("q");
    for (const menu of this.menus) {
      const value = this.get(menu.name);
      if (![...menu.options].some((option) => option.value === value)) menu.add(new Option(value));
      menu.value = value;
    }
    this.order.value = sort;
    this.order.selectedIndex = Math.max(0, this.order.selectedIndex);
    this.columns.forEach(({ name }, index) => {
      this.headings[index].ariaSort = { [name]: "ascending", [`-${name}`]: "descending" }[sort] ?? null;
    });
    this.words = folded(this.get("q")).split(/\s+/).filter(Boolean);
    const picked = this.menus.map((menu) => [menu.name, menu.value]).filter(([, value]) => value);
    const on = this.get("on");
    this.on = on ? nodeNamed(on)?.number ?? -1 : null;
    Object.assign(this.narrowing, { hidden: !on, textContent: `✕ Only ${shortName(on)}` });
    const wanted = JSON.stringify([sort, this.words, picked, on]);
    if (wanted !== this.wanted) [this.wanted, this.matches] = [wanted, this.find(sort, picked)];

    const from = isPrinted ? 0 : Math.floor(Number(this.get("from")));
    this.first = from > 0 && from < this.matches.length ? from : 0;
    const shown = this.matches.slice(this.first, this.first + count);
    this.body.replaceChildren(...shown.map((at) => this.rowOf(at, isPrinted ? ITEMS_PRINTED : ITEMS_SHOWN)));
    const [start, end, of] = [this.first + 1, this.first + shown.length, this.matches.length].map(NUMBER.format);
    const filters = isPrinted ? [on, this.get("q"), ...picked.map(([, value]) => value)].filter(Boolean) : [];
    this.position.value = (shown.length ? `${start}–${end} of ${of}` : "No matches")
      + (filters.length ? ` matching ${filters.join(", ")}` : "");
    this.back.disabled = this.first === 0;
    this.next.disabled = this.first + count >= this.matches.length;
    this.pager.hidden = this.back.disabled && this.next.disabled;
  }

  // Return the places in `rows` of those that match, in order.
  find(sort, picked) {
    if (sort !== this.sorted?.by) this.sorted = { by: sort, places: this.placesBy(sort) };
    const wanted = picked.map(([name, value]) => [this.columns.find((c) => c.name === name).index, value]);
    return this.sorted.places.filter((at) =>
      wanted.every(([index, value]) => this.rows[at][index] === value)
      && ((!this.wordsLeft(at).length && this.isOn(at)) || (this.list && this.itemsOf(at).length)));
  }

  // Whether a row itself is about the page that the table is narrowed to, if there is one.
  isOn(at) {
    return this.on === null || this.rows[at][0] === this.on;
  }

  placesBy(sort) {
    const places = [...this.rows.keys()];
    const column = this.columns.find(({ name }) => name === sort.replace(/^-/, ""));
    if (!column) return places;
    const sign = sort.startsWith("-") ? -1 : 1;
    const key = column.key ?? ((cell) => folded(column.plain(cell)));
    const keys = this.rows.map((row) => key(row[column.index]));
    return places.sort((a, b) => (keys[a] < keys[b] ? -sign : keys[a] > keys[b] ? sign : 0));
  }

  // The words of the search that a row's own cells lack. An item of its list may have them.
  wordsLeft(at) {
    if (!this.words.length) return this.words;
    const text = (this.rowWords[at] ??=
      folded(this.columns.map(({ words, index }) => words(this.rows[at][index])).join(" ")));
    return this.words.filter((word) => !text.includes(word));
  }

  // Only the items that match are shown, so that a match is never folded away behind others.
  itemsOf(at) {
    let items = this.list.items(this.rows[at][this.list.index]);
    if (!this.isOn(at)) items = items.filter(([number]) => number === this.on);
    const words = this.wordsLeft(at);
    const has = ([number, text], word) =>
      (NODES[number].searched ??= folded(urlWords(NODES[number].name))).includes(word) || folded(text).includes(word);
    return words.length ? items.filter((item) => words.every((word) => has(item, word))) : items;
  }

  rowOf(at, itemCount) {
    return make("tr", {}, this.columns.map(({ label, kind, index, isList, show }) => {
      const content = isList ? listOf(this.itemsOf(at), itemCount) : show(this.rows[at][index]);
      const cell = make("td", { className: kind }, content === "" ? [] : content);
      cell.dataset.label = label;
      return cell;
    }));
  }

  // Every matching row, once for each item of its list.
  csvRows() {
    const { list } = this;
    const plain = this.all.filter((column) => column !== list);
    const width = list ? 1 + Boolean(list.hasTexts) + Boolean(list.hasLines) : 0;
    const lines = [[...plain.map(({ label }) => label), ...[list?.label, "Text", "Line"].slice(0, width)]];
    for (const at of this.matches) {
      const cells = plain.map((column) => column.plain(this.rows[at][column.index]));
      const items = list ? this.itemsOf(at) : [];
      for (const [number, text, line] of items.length ? items : [["", ""]]) {
        lines.push([...cells, ...[urlOf(number), text, line || ""].slice(0, width)]);
      }
    }
    return lines;
  }
}

