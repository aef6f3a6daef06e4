// Steering: sends the form without leaving the page, and keeps what is typed
// until Linear is known to have it. It uses refresh and notify of board.js.
"use strict";

{
  const element = (id) => document.getElementById(id);
  const link = element("steer")?.getAttribute("action");
  const storageKey = `draft ${link}`;
  const isLive = document.body.hasAttribute("data-live");

  // The draft is the typed words, with the nonce and the question of the page on
  // which they were begun (form.go). A browser's tabs share one for each ticket.
  let draft = null;
  const sending = new Set(); // the ids of buttons whose answer has not come
  let leavesPage = false; // the browser is to send the form itself

  const begin = (note) => ({ note, nonce: element("nonce")?.value ?? "", question: element("steer").dataset.question ?? "" });

  function save(next) {
    draft = next;
    try {
      if (draft?.note) localStorage.setItem(storageKey, JSON.stringify(draft));
      else localStorage.removeItem(storageKey);
    } catch {
      // Storage is off or full, so the draft lasts as long as the page.
    }
    show();
  }

  function load() {
    try {
      draft = JSON.parse(localStorage.getItem(storageKey));
    } catch {
      // As above.
    }
    show();
  }

  // show makes the form agree with the draft.
  function show() {
    const note = draft?.note ?? "";
    if (element("note").value !== note) element("note").value = note;
    const length = element("length");
    if (!length) return; // the ticket is closed
    const count = [...note.trim()].length;
    length.textContent = count > 0 ? `${count} of ${length.dataset.limit} characters` : `At most ${length.dataset.limit} characters`;
    length.classList.toggle("bad", count > length.dataset.limit);
    const { question, lastAnswer } = element("steer").dataset;
    const draftApplies = !note || draft.question === question || note.trim() === lastAnswer;
    element("changed").hidden = draftApplies || sending.has("resume");
    for (const button of element("steer").elements) {
      if (sending.has(button.id)) button.setAttribute("aria-busy", "true");
      else button.removeAttribute("aria-busy");
    }
  }

  // rebind makes the draft an answer to the question that the page shows.
  const rebind = () => save(draft && { ...draft, question: element("steer").dataset.question });

  // forget drops words that are on Linear, and keeps any that were typed since.
  function forget({ sentNote, sentNonce }) {
    if (draft?.nonce !== sentNonce) return; // another tab has dropped them, and these are new
    const note = draft.note.trimStart();
    const added = note.slice(sentNote.length);
    const wasOnlyAddedTo = note.startsWith(sentNote) && !/^\S/.test(added);
    const rest = wasOnlyAddedTo ? added.trimStart() : note;
    save(rest ? begin(rest) : null);
  }

  // keepButtonsClear moves the notices to the top of a screen on which they would cover the buttons.
  function keepButtonsClear() {
    const notices = element("notices");
    notices.classList.remove("above");
    const buttons = element("buttons")?.getBoundingClientRect();
    const covered = notices.getBoundingClientRect();
    notices.classList.toggle("above", Boolean(buttons) && buttons.bottom > covered.top && buttons.top < covered.bottom);
  }

  // announce shows a receipt. One of success soon goes, since the ticket moves on.
  function announce(receipt) {
    element("did")?.remove();
    element("notices").append(receipt);
    keepButtonsClear();
    if (receipt.matches(".good")) setTimeout(() => receipt.remove(), 10000);
  }

  // post gives the board's status and receipt. With no receipt, nothing is known.
  async function post(button) {
    const body = new URLSearchParams(new FormData(button.form, button));
    body.set("inline", "");
    if (button.id !== "resume") body.delete("note");
    try {
      const response = await fetch(button.getAttribute("formaction") ?? link, { method: "POST", body, signal: AbortSignal.timeout(120000) });
      return { status: response.status, receipt: parse(await response.text()).getElementById("did") };
    } catch {
      return {};
    }
  }

  async function send(button) {
    const id = button.id;
    if (id === "resume") draft ??= begin(""); // so that a retry with no words is a repeat too
    sending.add(id);
    notify("did", "live", "Sending…");
    show();
    const { status, receipt } = await post(button);
    if (receipt) await refresh();
    sending.delete(id);
    show();
    if (status === 401) {
      // The sign-in page carries the form on.
      element("did")?.remove();
      leavesPage = true;
      button.form?.requestSubmit(button);
      leavesPage = false;
    } else if (!receipt) {
      notify("did", "bad", "bureau did not answer, so that may or may not have reached Linear. Try again: nothing is posted twice.");
    } else {
      if (receipt.dataset.sentNonce) forget(receipt.dataset);
      if (receipt.hasAttribute("data-question-changed")) rebind();
      announce(receipt);
    }
  }

  // start takes over from a page that may itself be the answer to a form.
  function start() {
    const givenBack = element("note").defaultValue;
    load();
    if (element("did")?.dataset.sentNonce) forget(element("did").dataset);
    else if (givenBack && (!draft || draft.note.trim() === givenBack)) save({ ...begin(givenBack), question: element("question")?.value ?? "" });
    if (!isLive) return;
    if (element("did")) announce(element("did"));
    // With its repository in the address, a ticket's draft is found even when its page is gone.
    const address = new URL(location.href);
    address.searchParams.delete("did");
    address.searchParams.set("repo", new URL(link, address).searchParams.get("repo"));
    history.replaceState(null, "", address);
  }

  if (link) {
    const typedEarly = element("note").value !== element("note").defaultValue && element("note").value;
    start();
    if (typedEarly) save({ ...(draft ?? begin("")), note: (draft?.note ?? "") + typedEarly });

    document.addEventListener("input", ({ target }) => {
      if (target.id !== "note") return;
      const begun = draft?.note ? draft : begin("");
      save(target.value ? { ...begun, note: target.value } : null);
    });
    document.addEventListener("formdata", ({ target, formData }) => {
      if (target.id !== "steer" || !draft) return;
      formData.set("nonce", draft.nonce);
      formData.set("question", draft.question);
    });
    document.addEventListener("submit", (event) => {
      if (event.target.id !== "steer" || !isLive || leavesPage) return;
      event.preventDefault();
      const button = event.submitter;
      if (!sending.has(button.id) && button.ariaDisabled !== "true") send(button);
    });
    document.addEventListener("click", ({ target }) => {
      if (target.id === "rebind") {
        rebind();
        element("note").focus({ preventScroll: true });
      }
      if (target.matches("#notices #did") && getSelection().isCollapsed) target.remove();
    });
    document.addEventListener("patched", show);
    addEventListener("storage", (event) => event.key === storageKey && load());
    // Back may show this very page again, as it was left.
    addEventListener("pagehide", () => document.querySelector("#notices #did")?.remove());
    addEventListener("pageshow", (event) => event.persisted && load());
  }
}
