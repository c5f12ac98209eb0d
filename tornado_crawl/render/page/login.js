// Finds the boxes of a login form, fills them in and submits it.

const { DOCUMENT_POSITION_FOLLOWING } = Node;
const { requestSubmit } = native(HTMLFormElement, "requestSubmit");
const formOf = (element) => controlOf(element)?.form(element);

// A script's form may have no names, so a box is also known by its id, its type and its hints.
function boxFor(name) {
  const has = (box, attribute) => dom.getAttribute(box, attribute) == name;
  const all = findAll("input, select, textarea").filter(
    (box) => controlOf(box) && (isUsable(box) || typeOf(box) == "hidden"),
  );
  const isKnownAs = (box) =>
    has(box, "id") || typeOf(box) == name || has(box, "autocomplete") || has(box, "placeholder");
  return all.find((box) => has(box, "name")) ?? all.find(isKnownAs);
}

const nameOf = (box) => dom.getAttribute(box, "name") || dom.getAttribute(box, "id") || typeOf(box);

function boxes(names) {
  const shown = findAll("input").filter((box) => controlOf(box) && isUsable(box));
  const found = listOf(names).filter(boxFor), body = dom.body(document);
  return bare({
    found,
    passwords: found.filter((name) => typeOf(boxFor(name)) == "password"),
    all: shown.map(nameOf),
    asks_password: shown.some((box) => typeOf(box) == "password"),
    offers_logout: !!body && test(/(log|sign) ?out/i, dom.innerText(body)),
  });
}

async function fillIn(values) {
  renewClock();
  const names = keys(values);
  let last;
  for (let index = 0; index < names.length; index++) {
    const box = boxFor(names[index]);
    if (!box) continue; // an earlier value has made it go
    if (isUsable(box) || !last) last = box;
    dom.focus(box);
    if (typeOf(box) == "checkbox") {
      if (!dom.matches(box, ":checked")) dom.click(box);
      continue;
    }
    setValue(box, values[names[index]]);
    await calmAndDrawn();
  }
  if (last) submit(last);
}

function submit(box) {
  const isAfter = (button) => dom.compareDocumentPosition(box, button) & DOCUMENT_POSITION_FOLLOWING;
  const buttons = findAll("button, input[type=submit], [role=button]").filter(isHtml).filter(isUsable);
  const saysSo = (button) => test(/(log|sign) ?(in|on)|submit|continue|next/i, dom.textContent(button));
  const form = formOf(box);
  const button = form
    ? buttons.find((each) => formOf(each) == form && typeOf(each) == "submit")
    : (buttons.filter(isAfter).find(saysSo) ?? buttons.find(isAfter));
  if (button) dom.click(button);
  else if (form) requestSubmit(form);
}
