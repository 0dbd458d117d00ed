// Keeps a page up to date, and posts its forms without leaving it. Every page also works without this.

/** @typedef {{ version?: string, parts?: string[], order?: string[] | null, problem?: string }} Update */

const region = document.getElementById("live");
const composer = /** @type {HTMLFormElement | null} */ (document.getElementById("composer"));
const CONTROLS = "a, button, summary";

/** @param {string} id @param {string} words Nothing hides it. */
function tell(id, words) {
  const banner = document.getElementById(id);
  if (banner) Object.assign(banner, { textContent: words, hidden: !words });
}

/** @param {ParentNode} root */
function showTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const seconds = (Date.parse(time.dateTime) - Date.now()) / 1000;
    const length = Math.abs(seconds);
    const [size, unit] =
      length < 60 ? [1, "s"] : length < 5400 ? [60, "m"] : length < 172800 ? [3600, "h"] : [86400, "d"];
    const span = `${Math.round(length / size)}${unit}`;
    const words = length < 1 ? "now" : seconds > 0 ? `in ${span}` : `${span} ago`;
    if (time.textContent !== words) time.textContent = words;
  }
}

/** Puts a part in the place of its older self, with the same things unfolded. @param {HTMLElement} live @param {string} html */
function place(live, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const part = /** @type {Element} */ (template.content.firstElementChild);
  const old = document.getElementById(part.id);
  showTimes(part);
  const folds = old?.querySelectorAll("details");
  part.querySelectorAll("details").forEach((fold, index) => {
    fold.open ||= folds?.[index]?.open ?? false;
  });
  if (old) old.replaceWith(part);
  else live.append(part);
}

/** @param {HTMLElement} live @param {string[]} order */
function arrange(live, order) {
  const wanted = new Set(order);
  for (const part of [...live.children]) if (!wanted.has(part.id)) part.remove();
  let next = live.firstElementChild;
  order.forEach((id, index) => {
    // One part that has moved down is taken out, or all those that it passed would be moved up.
    if (next && next.id !== id && next.nextElementSibling?.id === id && next.id !== order[index + 1]) {
      const moved = next;
      next = next.nextElementSibling;
      live.append(moved);
    }
    const part = document.getElementById(id);
    if (part === next) next = next?.nextElementSibling ?? null;
    else if (part) live.insertBefore(part, next);
  });
}

/**
 * Goes by a control's words, since its old place may now be that of Clear. A button that has gone, as Pause
 * does, gives way to the first.
 * @param {string} id The part that had the focus.
 * @param {Element} old
 */
function refocus(id, old) {
  const controls = /** @type {HTMLElement[]} */ ([
    ...(document.getElementById(id)?.querySelectorAll(CONTROLS) ?? []),
  ]);
  const alike = controls.filter((control) => control.tagName === old.tagName);
  const same = alike.find((control) => control.textContent === old.textContent);
  (same ?? alike[0] ?? controls[0])?.focus({ preventScroll: true });
}

/** @param {HTMLElement} live @param {Update} update */
function apply(live, update) {
  tell("offline", update.problem ?? "");
  const focused = document.activeElement;
  const holder = focused?.closest("#live > *");
  const follows = composer && innerHeight + scrollY >= document.body.scrollHeight - 80;
  for (const html of update.parts ?? []) place(live, html);
  if (update.order) arrange(live, update.order);
  if (update.version) live.dataset.version = update.version;
  if (focused && holder && document.activeElement !== focused) refocus(holder.id, focused);
  if (follows) scrollTo(0, document.body.scrollHeight);
}

/** @param {HTMLElement} live */
function follow(live) {
  /** @type {EventSource | undefined} */
  let source;
  const connect = () => {
    source?.close();
    // A browser allows a host six connections, so a hidden page gives its own up, unless it may be asked something.
    if (document.hidden && !composer) return;
    source = new EventSource(`${live.dataset.source}&seen=${live.dataset.version}`);
    source.onmessage = (event) => {
      live.dataset.connected = "";
      apply(live, JSON.parse(event.data));
    };
    source.onerror = () => {
      source?.close();
      delete live.dataset.connected;
      tell(
        "offline",
        "The dashboard does not answer, so this page is out of date. If it was restarted, open its new address.",
      );
      setTimeout(connect, 2000);
    };
  };
  document.addEventListener("visibilitychange", connect);
  connect();
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} button */
async function post(form, button) {
  const navigates = "navigates" in form.dataset;
  const body = new URLSearchParams(
    [...new FormData(form, button)].map(([name, value]) => [name, String(value)]),
  );
  const box = form === composer && !body.has("interrupt") ? form.querySelector("textarea") : null;
  const url = button?.getAttribute("formaction") ?? form.getAttribute("action") ?? "";
  let problem = "The dashboard does not answer. Nothing was sent.";
  if (box) box.value = "";
  form.ariaBusy = "true";
  try {
    const response = await fetch(url, { method: "POST", body, redirect: navigates ? "follow" : "manual" });
    if (response.ok) location.assign(response.url);
    const page = new DOMParser().parseFromString(response.ok ? "" : await response.text(), "text/html");
    for (const code of page.querySelectorAll("code")) code.replaceWith(`“${code.textContent}”`);
    problem = (page.getElementById("problem") ?? page.body).textContent ?? "";
  } catch {
    // The words above stand.
  }
  form.ariaBusy = null;
  if (box && problem) box.value = `${body.get("text")}${box.value}`;
  tell("toast", problem);
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  const question = event.submitter?.dataset.confirm;
  if ((form === composer || !form.ariaBusy) && (!question || confirm(question))) post(form, event.submitter);
});

document.addEventListener("click", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  if (target.id === "toast") tell("toast", "");
  if (target.dataset.copy)
    navigator.clipboard.writeText(target.dataset.copy).then(() => target.replaceChildren("Copied"));
});

composer?.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.key === "Escape")
    composer.requestSubmit(composer.querySelector("button[name=interrupt]") ?? undefined);
  if (event.key === "Enter" && !event.shiftKey && event.target instanceof HTMLTextAreaElement) {
    event.preventDefault();
    if (event.target.value.trim()) composer.requestSubmit();
  }
});

showTimes(document);
setInterval(() => document.hidden || showTimes(document), 1000);
if (region) follow(region);
if (composer) scrollTo(0, document.body.scrollHeight);
