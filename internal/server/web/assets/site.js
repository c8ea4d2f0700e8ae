// The pages work without scripts, except that they then don't update by themselves.
import "./forms.js";
import "./live.js";

document.querySelector("[data-print]")?.addEventListener("click", () => print());
// Paper can't be unfolded.
addEventListener("beforeprint", () => {
  if (!document.querySelector("[data-print]")) return;
  for (const fold of document.querySelectorAll("details")) fold.open = true;
});
