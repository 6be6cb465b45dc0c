const on = (event, selector, handle) =>
  document.addEventListener(event, ({ target }) => {
    const element = target.closest(selector);
    if (element) handle(element);
  });

on("click", "[data-theme]", () => {
  localStorage.theme = document.documentElement.classList.toggle("dark") ? "dark" : "light";
});

on("click", "[data-menu]", (button) => {
  button.ariaExpanded = String(button.ariaExpanded !== "true");
});

on("click", "[data-copy]", async (button) => {
  const source = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(source);
  // A page served over plain HTTP has no clipboard. The text is then left selected.
  await navigator.clipboard?.writeText(source.textContent);
  button.textContent = navigator.clipboard ? "Copied" : "Selected";
});

on("change", "[data-select-all]", (all) => {
  for (const box of all.form.querySelectorAll("[name=id]")) box.checked = all.checked;
});

for (const event of ["pointerover", "focusin"]) {
  on(event, "[data-node]", ({ dataset }) => {
    for (const link of document.querySelectorAll("[data-ends]")) {
      link.classList.toggle("lit", link.dataset.ends.includes(dataset.node));
    }
  });
}

// A key only opens a form or a page. Nothing is decided without Enter.
document.addEventListener("keydown", (event) => {
  const isBusy = event.target.closest("input, textarea, select") || document.querySelector(":popover-open");
  if (isBusy || event.ctrlKey || event.metaKey || event.altKey) return;
  const element = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!element) return;
  event.preventDefault();
  element.focus();
  element.click();
});

let pendingPreview;
on("input", "[data-preview]", (form) => {
  clearTimeout(pendingPreview);
  const mine = (pendingPreview = setTimeout(async () => {
    const reply = await fetch(form.dataset.preview, { method: "POST", body: new FormData(form) });
    const html = reply.ok && !reply.redirected ? await reply.text() : "Reload the page to see a preview.";
    if (mine === pendingPreview) document.getElementById("preview").innerHTML = html;
  }, 200));
});

async function poll() {
  const piece = document.querySelector("[data-poll]");
  if (!piece) {
    // What was waited for may change the preview.
    document.querySelector("[data-preview]")?.dispatchEvent(new Event("input", { bubbles: true }));
    return;
  }
  const reply = await fetch(piece.dataset.poll).catch(() => null);
  if (reply?.redirected) return;
  if (reply?.ok) piece.outerHTML = await reply.text();
  setTimeout(poll, 1000);
}
if (document.querySelector("[data-poll]")) poll();

function fitTables() {
  for (const table of document.querySelectorAll("main table")) {
    table.classList.remove("stacked");
    const { clientWidth, offsetLeft } = table.parentElement;
    const room = Math.min(clientWidth, document.documentElement.clientWidth - offsetLeft);
    const { paddingLeft, paddingRight } = getComputedStyle(table.parentElement);
    if (table.offsetWidth <= room - parseFloat(paddingLeft) - parseFloat(paddingRight) + 1) continue;
    const labels = [...(table.tHead?.rows[0].cells ?? [])].map((cell) => (cell.querySelector(".sr-only") ? "" : cell.textContent.trim()));
    for (const cell of table.querySelectorAll("td:not([colspan])")) {
      if (labels[cell.cellIndex]) cell.dataset.label = labels[cell.cellIndex];
    }
    table.classList.add("stacked");
  }
}
fitTables();
document.fonts.ready.then(fitTables);
addEventListener("resize", fitTables);

// Reloading would ask to send the form again.
if (document.querySelector("[data-shown-once]")) history.replaceState(null, "", location.href);
