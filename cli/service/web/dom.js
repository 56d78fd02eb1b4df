// Making and updating elements. Text only ever enters the page as text nodes.

export const $ = (id) => document.getElementById(id);

export function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

// show gives parent these children. It changes the old ones in place, so that the focus, a selection and a scroll
// position survive; handlers are not carried over. A link is never made into another, under the user's finger.
export function show(parent, ...children) {
  const wanted = children.filter(Boolean);
  const links = new Set(wanted.map((child) => child.href));
  for (const old of [...parent.children]) if (old.href && !links.has(old.href)) old.remove();
  wanted.forEach((child, i) => {
    const old = parent.childNodes[i];
    if (old?.nodeName !== child.nodeName || old.href !== child.href) parent.insertBefore(child, old ?? null);
    else if (!old.isEqualNode(child)) update(old, child);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function update(old, fresh) {
  if (old instanceof Text) {
    old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  show(old, ...fresh.childNodes);
}

// tell shows a message, or hides its place if there is none.
export function tell(place, message) {
  if (place.textContent !== (message || "")) place.textContent = message || "";
  place.hidden = !message;
}

// only shows the element with the chosen ID, and hides the others.
export function only(chosen, ids) {
  for (const id of ids) $(id).hidden = id !== chosen;
}

// keepingFocus draws. If that takes away what had the focus, it goes to the heading, and not back to the page's start.
export function keepingFocus(draw) {
  const focused = document.activeElement;
  draw();
  if (!focused.checkVisibility()) focusHeading();
}

export function focusHeading() {
  [...document.querySelectorAll("main h1"), ...document.querySelectorAll("h1")]
    .find((heading) => heading.checkVisibility())?.focus({ preventScroll: true });
}
