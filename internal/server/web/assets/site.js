// The pages work without scripts, except that they then don't update by themselves.
import "./forms.js";
import "./live.js";

const tickAll = document.querySelector("[data-tick-all]");
tickAll?.removeAttribute("hidden");
tickAll?.addEventListener("click", () => {
  const tick = tickAll.toggleAttribute("data-unticked") === false;
  // Ticking restores what the page came with, so that a denied file stays out.
  for (const box of document.querySelectorAll("input")) if (box.name === "take") box.checked = tick && box.defaultChecked;
  tickAll.textContent = tick ? "Untick all" : "Tick them again";
});

document.querySelector("[data-print]")?.addEventListener("click", () => print());
// Paper can't be unfolded.
addEventListener("beforeprint", () => {
  if (!document.querySelector("[data-print]")) return;
  for (const fold of document.querySelectorAll("details")) fold.open = true;
});
