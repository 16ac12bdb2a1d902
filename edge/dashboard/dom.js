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

const drawn = new WeakMap();

// Give `parent` one copy of the template for each item. `fill` is called for those that have changed.
export function list(parent, template, items, keyOf, fill) {
  const before = drawn.get(parent) ?? new Map();
  const now = new Map();
  for (const [place, item] of items.entries()) {
    const key = keyOf(item, place), json = JSON.stringify(item), old = before.get(key);
    const element = old?.element ?? $(`template#${template}`).content.firstElementChild.cloneNode(true);
    if (old?.json !== json) fill(element, item);
    now.set(key, { element, json });
  }
  for (const [key, { element }] of before) if (!now.has(key)) element.remove();
  let next = parent.firstElementChild;
  for (const { element } of now.values()) {
    if (element === next) next = next.nextElementSibling;
    else parent.insertBefore(element, next);
  }
  drawn.set(parent, now);
}
