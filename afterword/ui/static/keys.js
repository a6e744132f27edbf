// The keyboard. A key only presses the control that names it, so all of it works without this file.

const CARD = ".held, .item";
const KEPT_TOP = "card";
let leaving = false;

function show(card) {
  card.focus({ preventScroll: true });
  card.scrollIntoView({ block: "nearest" });
}

// Below the heading, half of it shows, or it fills half of the window.
function isSeen(element) {
  const { top, bottom, height } = element.getBoundingClientRect();
  const heading = document.querySelector(".pinned");
  const covered = heading && !heading.contains(element) ? heading.getBoundingClientRect().bottom : 0;
  const from = Math.max(0, covered);
  const shown = Math.min(bottom, innerHeight) - Math.max(top, from);
  return height > 0 && shown >= Math.min(height, innerHeight - from) / 2;
}

function move(card, step) {
  const cards = [...document.querySelectorAll(CARD)];
  const next = card ? cards[cards.indexOf(card) + step] : (cards.find(isSeen) ?? cards[0]);
  if (next) show(next);
  else document.querySelector(step > 0 ? "[rel=next]" : "[rel=prev]")?.click();
}

function edit(editor) {
  editor.open = true;
  const text = editor.querySelector("textarea");
  text.focus();
  editor.scrollIntoView({ block: "nearest" });
  text.setSelectionRange(text.value.length, text.value.length);
}

function onEditorKey(event, editor) {
  if (event.key === "Escape") {
    editor.open = false;
    show(editor.closest(CARD));
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    editor.querySelector("button").click();
  }
}

function press(key, card) {
  // A stray key must decide nothing: the card needs to be seen, with no wording half typed.
  const named = `[aria-keyshortcuts="${CSS.escape(key)}"]`;
  const own = card?.querySelector(".editor[open]") ? null : card?.querySelector(named);
  const others = [...document.querySelectorAll(named)].filter((each) => !each.closest(CARD));
  const control = own ?? others.find((each) => each.matches("input") || isSeen(each));
  if (control?.matches("[type=search]")) control.select();
  else control?.click();
  return Boolean(control);
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const editor = event.target.closest(".editor[open]");
  if (editor) return onEditorKey(event, editor);
  const typing = event.target.matches("textarea, select, input:not([type=radio], [type=checkbox])");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const focused = event.target.closest(CARD);
  const card = focused && isSeen(focused) ? focused : null;
  if (event.key === "j" || event.key === "k") move(card, event.key === "j" ? 1 : -1);
  else if (!event.repeat && press(event.key, card)) event.preventDefault();
});

document.addEventListener("click", (event) => {
  const editor = event.target.closest(".editor:not([open])");
  if (!editor) return;
  event.preventDefault();
  edit(editor);
});

// A second press while the first is on its way would decide the same item twice.
document.addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.method !== "post") return;
  if (leaving) return event.preventDefault();
  leaving = true;
  event.submitter?.setAttribute("aria-busy", "true");
  const item = event.target.closest(".item");
  if (item) sessionStorage.setItem(KEPT_TOP, Math.max(0, item.getBoundingClientRect().top));
});
// The second half of a double click may land on the next page, where another item has that spot.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});
window.addEventListener("pageshow", (event) => event.persisted && location.reload());

document.querySelector(".notice .close")?.addEventListener("click", (event) => {
  event.preventDefault();
  event.target.parentElement.hidden = true;
});

// The place follows the focus, through a reload and through an undo that is refused.
document.addEventListener("focusin", ({ target }) => {
  const address = target.closest(CARD)?.dataset.address;
  if (!address) return;
  for (const back of document.querySelectorAll(".undo [name=back]")) back.value = address;
  history.replaceState(null, "", address);
});

const current = document.querySelector("[data-current]");
const keptTop = sessionStorage.getItem(KEPT_TOP);
sessionStorage.removeItem(KEPT_TOP);
if (current) {
  history.scrollRestoration = "manual";
  show(current);
  if (keptTop) scrollBy(0, current.getBoundingClientRect().top - keptTop);
}
if (current?.querySelector(".editor[open]")) edit(current.querySelector(".editor"));
