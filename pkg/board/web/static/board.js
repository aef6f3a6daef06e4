// Keeps a page live: fetch it again and patch only what differs, so that
// focus, scroll and a half-typed note all stay where they are.
"use strict";

const pause = 1500;

function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open") continue; // the viewer's to set
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    else if (old.getAttribute(name) !== fresh.getAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
  }
  // A child is the same if its tag and id are. Without an id, order decides.
  const spare = [...old.childNodes];
  const wanted = [...fresh.childNodes].map((child) => {
    const i = spare.findIndex((node) => node.nodeName === child.nodeName && node.id === child.id);
    if (i < 0) return child;
    const [kept] = spare.splice(i, 1);
    patch(kept, child);
    return kept;
  });
  for (const node of spare) node.remove();
  // Moving a node takes its focus and its scroll, so the others move around
  // the focused one and the named panels.
  const holds = (node) => node.contains(document.activeElement) || node.id && !node.matches(".card");
  let next = old.firstChild;
  for (const node of wanted) {
    if (node.parentNode === old && holds(node)) {
      while (next !== node) {
        next = next.nextSibling;
        next.previousSibling.remove();
      }
    }
    if (node === next) next = next.nextSibling;
    else old.insertBefore(node, next);
  }
}

let asked = 0;

async function refresh() {
  const mine = ++asked;
  let page;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(30000) });
    if (response.ok) page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    // The banner below says so.
  }
  if (mine !== asked) return;
  document.documentElement.classList.toggle("cut-off", !page);
  if (!page) return;
  const card = document.activeElement.closest(".card");
  document.title = page.title;
  const log = document.querySelector(".log");
  const fromTop = log?.scrollTop < 0 && log.scrollHeight + log.scrollTop;
  patch(document.body, page.body);
  // The transcript scrolls from its end, so new lines would push away a reader of old ones.
  if (fromTop) log.scrollTop = fromTop - log.scrollHeight;
  // A card that changed its column is a new element.
  if (card && !card.isConnected) document.getElementById(card.id)?.querySelector("a").focus({ preventScroll: true });
}

async function follow() {
  if (!document.hidden) await refresh();
  setTimeout(follow, pause);
}

if (document.body.hasAttribute("data-live")) {
  document.documentElement.classList.add("scripted");
  document.getElementById("filters")?.addEventListener("input", (event) => {
    const chosen = [...new FormData(event.currentTarget)].filter(([, value]) => value);
    history.replaceState(null, "", "?" + new URLSearchParams(chosen));
    refresh();
  });
  // A confirmation shows once, and goes at a later refresh.
  setTimeout(() => history.replaceState(null, "", location.href.replace(/&did=\w+/, "")), 4000);
  setTimeout(follow, pause);
}
