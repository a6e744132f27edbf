// Search as you type. The server writes the HTML.

import { fetchPart } from "./opening.js";

const PAUSE_MS = 140;
const form = document.querySelector("#search");
const results = document.querySelector("#results");
const outcome = document.querySelector("#outcome");
let timer;
let latest = new AbortController();

// A browser records addresses, so ours has only the key under which the server keeps the search.
function keepAddress() {
  history.replaceState(null, "", `memories?search=${form.dataset.key}`);
}

async function search(signal) {
  const query = new URLSearchParams([["search", form.dataset.key], ...new FormData(form)]);
  results.setAttribute("aria-busy", "true");
  const found = await fetchPart(`results?${query}`, signal);
  if (signal.aborted) return; // The question has changed since.
  keepAddress();
  results.replaceChildren(...found);
  results.removeAttribute("aria-busy");
  outcome.textContent = [...results.querySelectorAll("h2, .banner")].map((each) => each.textContent).join(". ");
}

function searchAfter(pause) {
  clearTimeout(timer);
  latest.abort();
  latest = new AbortController();
  timer = setTimeout(search, pause, latest.signal);
}

if (!results.querySelector("[data-current]")) keepAddress();

form.addEventListener("input", (event) => searchAfter(event.target.name === "q" ? PAUSE_MS : 0));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  searchAfter(0);
});
form.elements.q.addEventListener("keydown", (event) => {
  if (event.key !== "ArrowDown" || event.isComposing) return;
  event.preventDefault();
  results.querySelector(".item")?.focus();
});

results.addEventListener("change", ({ target }) => {
  if (!target.matches(".tick")) return;
  const ticked = results.querySelectorAll(".tick:checked");
  target.form.querySelector("output").value = ticked.length;
  target.form.elements.back.value = (ticked[0] ?? target).closest(".item").dataset.address;
});
