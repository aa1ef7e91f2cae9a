// Every number was worked out and written in Python; this only picks which to show.
for (const slider of document.querySelectorAll(".assay .slider:not(.live)")) {
  const stops = JSON.parse(slider.dataset.stops);
  const input = slider.querySelector("input");
  const reset = slider.querySelector("[data-go=start]");
  const copy = slider.querySelector(".copy button");
  const show = (stop) => {
    input.value = stop;
    input.setAttribute("aria-valuetext", stops.texts.threshold[stop]);
    for (const node of slider.querySelectorAll("[data-text]")) {
      node.textContent = stops.texts[node.dataset.text][stop];
    }
    for (const node of slider.querySelectorAll("[data-share]")) {
      node.style.setProperty("--share", stops.shares[node.dataset.share][stop]);
    }
    reset.disabled = stop === stops.start;
    slider.classList.toggle("moved", !reset.disabled);
    copy.textContent = "Copy";
    slider.querySelector("[role=status]").textContent = reset.disabled ? stops.atStart : stops.moved;
  };
  input.addEventListener("input", () => show(input.valueAsNumber));
  for (const button of slider.querySelectorAll("[data-go]")) {
    button.addEventListener("click", () => {
      show(stops[button.dataset.go]);
      input.focus();
    });
  }
  copy.addEventListener("click", async () => {
    const code = slider.querySelector("code");
    try {
      await navigator.clipboard.writeText(code.textContent);
      copy.textContent = "Copied";
    } catch {
      // A page that is served without https has no clipboard.
      getSelection().selectAllChildren(code);
      copy.textContent = "Selected";
    }
  });
  for (const node of slider.querySelectorAll("[hidden]")) node.hidden = false;
  slider.classList.add("live");
  show(stops.start);
}

// Paper cannot be unfolded, so a page prints with everything open.
if (document.querySelector(".assay-page")) {
  let opened = [];
  addEventListener("beforeprint", () => {
    opened = [...document.querySelectorAll("details:not([open])")];
    for (const fold of opened) fold.open = true;
  });
  addEventListener("afterprint", () => {
    for (const fold of opened) fold.open = false;
  });
}
