const main = document.querySelector("main");

async function get(path) {
  const response = await fetch(path);
  if (!response.ok) throw new Error(response.status === 404 ? "Not found" : `Error ${response.status}`);
  return response.json();
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const price = (product) => element("span", { className: "price" }, product.price);

function row(product) {
  const link = element("a", { className: "name", href: `#/item/${product.id}` }, product.name);
  return element("li", { className: "product" }, link, " ", price(product));
}

async function listView() {
  const list = element("ul"), more = element("button", { className: "more" }, "Show more");
  async function add(path) {
    more.disabled = true; // A second click would add the same rows again.
    const page = await get(path).finally(() => (more.disabled = false));
    list.append(...page.products.map(row));
    more.onclick = () => add(page.next);
    more.hidden = !page.next;
  }
  await add("/api/products?page=1");
  return ["Shop", list, more];
}

const back = () => element("a", { href: "#/" }, "All products");

async function itemView(number) {
  const product = await get(`/api/products/${number}`);
  return [product.name, element("p", {}, price(product)), back()];
}

async function route() {
  const { hash } = location, item = hash.match(/^#\/item\/(\d+)$/);
  const view = item ? itemView(item[1]) : listView();
  const [title, ...content] = await view.catch((error) => [error.message, back()]);
  if (hash !== location.hash) return; // The visitor has moved on meanwhile.
  document.title = title;
  main.replaceChildren(element("h1", {}, title), ...content);
}

addEventListener("hashchange", route);
route();
