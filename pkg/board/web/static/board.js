// Keeps a page live: fetch it again and patch only what differs, so that
// focus, scroll and a half-typed note all stay where they are.
"use strict";

const pause = 1500;

const parse = (html) => new DOMParser().parseFromString(html, "text/html");

const patchable = (parent) => [...parent.childNodes].filter((node) => node.id !== "notices");

// notify shows a banner at the foot of the page, in place of the last with that id.
function notify(id, tone, ...content) {
  const banner = Object.assign(document.createElement("p"), { id, className: `banner ${tone}` });
  banner.append(...content);
  const last = document.getElementById(id);
  if (last?.isEqualNode(banner)) return;
  last?.remove();
  document.getElementById("notices").append(banner);
}

// explainHalt says why the board, which does answer, no longer gives this page.
function explainHalt(response, page) {
  const why = page?.getElementById("why")?.textContent;
  const signIn = Object.assign(document.createElement("a"), { href: location.pathname + location.search, textContent: "Sign in again" });
  if (response?.status === 401) notify("halted", "you", "Your sign-in has ended, so this page is not kept up to date. ", signIn);
  else if (why) notify("halted", "you", `This page is not kept up to date. ${why}`);
  else document.getElementById("halted")?.remove();
}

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
  const spare = patchable(old);
  const wanted = patchable(fresh).map((child) => {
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
let shown = 0;

async function refresh() {
  const mine = ++asked;
  let response, page;
  try {
    response = await fetch(location.href, { signal: AbortSignal.timeout(30000) });
    page = parse(await response.text());
  } catch {
    // The banner below says so.
  }
  if (mine < shown) return;
  shown = mine;
  explainHalt(response, page);
  const isFresh = Boolean(page) && response.ok;
  document.documentElement.classList.toggle("cut-off", !isFresh && !document.getElementById("halted"));
  if (!isFresh) return;
  const card = document.activeElement.closest(".card");
  document.title = page.title;
  const log = document.querySelector(".log");
  const fromTop = log?.scrollTop < 0 && log.scrollHeight + log.scrollTop;
  patch(document.body, page.body);
  document.dispatchEvent(new Event("patched"));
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
  setTimeout(follow, pause);
}
