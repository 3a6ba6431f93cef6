// Keeps a page up to date by fetching it again and changing only what differs, so that focus,
// scroll, selection and open folds stay as they are. Every page works without it.
"use strict";

const main = document.querySelector("main");
const indicator = document.querySelector("#live");

function isSame(old, fresh) {
  return old.nodeName === fresh.nodeName && (old.id || "") === (fresh.id || "");
}

function patchAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

function patchText(old, fresh) {
  // Appending, as a log grows, leaves a selection in place.
  if (fresh.data.startsWith(old.data)) old.appendData(fresh.data.slice(old.length));
  else old.data = fresh.data;
}

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return patchText(old, fresh);
  patchAttributes(old, fresh);
  const unused = [...old.childNodes];
  const wanted = [...fresh.childNodes].map((child) => {
    const index = unused.findIndex((each) => isSame(each, child));
    if (index < 0) return child;
    const [kept] = unused.splice(index, 1);
    patch(kept, child);
    return kept;
  });
  unused.forEach((child) => child.remove());
  wanted.forEach((child, index) => {
    if (old.childNodes[index] !== child) old.insertBefore(child, old.childNodes[index] ?? null);
  });
}

function show(page) {
  const focused = document.activeElement;
  const following = [...main.querySelectorAll("[data-follow]")].filter(
    (log) => log.scrollHeight - log.scrollTop - log.clientHeight < 8,
  );
  patch(main, page.querySelector("main"));
  document.title = page.title;
  // A row that changed places was taken out and put back, which drops the focus.
  if (document.activeElement !== focused) {
    const again = focused.isConnected ? focused : document.getElementById(focused.id);
    again?.focus({ preventScroll: true });
  }
  following.forEach((log) => (log.scrollTop = log.scrollHeight));
}

async function refresh() {
  if (document.hidden) return;
  const reply = await fetch(location.href, { signal: AbortSignal.timeout(20000) });
  // Signed out, or no longer allowed here: what is on show must go.
  if (reply.redirected || [401, 403, 404].includes(reply.status)) return location.reload();
  if (!reply.ok) throw new Error(reply.statusText);
  show(new DOMParser().parseFromString(await reply.text(), "text/html"));
}

function report(state) {
  if (indicator && indicator.textContent !== state) {
    indicator.textContent = state;
    indicator.className = `live ${state.toLowerCase()}`;
  }
}

async function keepUpToDate() {
  while (main.dataset.liveSeconds) {
    await new Promise((resolve) => setTimeout(resolve, main.dataset.liveSeconds * 1000));
    await refresh().then(() => report("Live"), () => report("Offline"));
  }
  report("");
}

main.querySelectorAll("[data-follow]").forEach((log) => (log.scrollTop = log.scrollHeight));
if (main.dataset.liveSeconds) report("Live");
keepUpToDate();
