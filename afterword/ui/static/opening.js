// Fetch a row's quotes or turns when it is opened, and more turns on request.

function failure(...content) {
  const message = document.createElement("p");
  message.className = "banner";
  message.append(...content);
  return [message];
}

export async function fetchPart(address, signal) {
  try {
    const response = await fetch(address, { signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (response.ok) return [...page.body.childNodes];
    return failure(...(page.querySelector("#problem")?.childNodes ?? [response.statusText]));
  } catch {
    return failure("afterword does not answer. Start the page again with “afterword ui”.");
  }
}

async function fill(details, address) {
  details.setAttribute("aria-busy", "true");
  details.lastElementChild.replaceChildren(...(await fetchPart(address)));
  details.removeAttribute("aria-busy");
}

async function onToggle({ target: details }) {
  if (!details.open || !details.dataset.source || details.querySelector(".provenance, .turns")) return;
  await fill(details, details.dataset.source);
  const snippet = details.parentElement.querySelector(":scope > .stored")?.textContent;
  const parts = [...details.querySelectorAll(".whole .stored")].map((part) => part.textContent);
  if (parts.join("\n") === snippet) details.querySelector(".whole")?.remove();
}

// The turn beside the link stays where it is on the screen, and the next new one takes the focus.
async function readOn(event) {
  const link = event.target.closest("details .further");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const details = link.closest("details");
  const isEarlier = link.dataset.side === "earlier";
  const edge = isEarlier ? link.nextElementSibling : link.previousElementSibling;
  const top = edge.getBoundingClientRect().top;
  await fill(details, link.dataset.source);
  const kept = details.querySelector(`[data-turn="${edge.dataset.turn}"]`);
  if (!kept) return;
  scrollBy(0, kept.getBoundingClientRect().top - top);
  (isEarlier ? kept.previousElementSibling : kept.nextElementSibling)?.focus({ preventScroll: true });
}

document.addEventListener("toggle", onToggle, { capture: true }); // It does not bubble.
document.addEventListener("click", readOn);
