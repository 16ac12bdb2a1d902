// Changing the page in place, so that focus, scrolling and a click in progress survive each new view.

export const $ = (selector, within = document) => within.querySelector(selector);

// A name's control and direction characters are shown, not obeyed.
export const printable = (text) =>
  String(text ?? "").replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);

// The only way that text reaches the page.
export function say(element, text, tone) {
  const shown = printable(text);
  if (element.textContent !== shown) element.textContent = shown;
  if (tone !== undefined && element.dataset.tone !== tone) element.dataset.tone = tone;
}

export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export const link = (source, channel) => `#${new URLSearchParams(channel ? { source, channel } : { source })}`;

// What the address has chosen: a `source` and a `channel`, or an `alarm`.
export const chosen = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

// Tell page.js of something that calls for asking the dashboard anew.
export const announce = (what) => dispatchEvent(new Event(what));

const drawn = new WeakMap();

// Give `parent` one copy of the template for each item. `fill` is called for those that have changed, and `drop`
// for those that have gone.
export function list(parent, template, items, keyOf, fill, drop = () => {}) {
  const before = drawn.get(parent) ?? new Map();
  const now = new Map();
  for (const [place, item] of items.entries()) {
    const key = keyOf(item, place), json = JSON.stringify(item), old = before.get(key);
    const element = old?.element ?? $(`template#${template}`).content.firstElementChild.cloneNode(true);
    if (old?.json !== json) fill(element, item);
    now.set(key, { element, json });
  }
  for (const [key, { element }] of before) {
    if (now.has(key)) continue;
    drop(element);
    element.remove();
  }
  const focused = document.activeElement; // which loses the focus if it is moved
  let next = parent.firstElementChild;
  for (const { element } of now.values()) {
    if (element === next) next = next.nextElementSibling;
    else parent.insertBefore(element, next);
  }
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  drawn.set(parent, now);
}
