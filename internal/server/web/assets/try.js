// Keeps the end of a conversation in view, and sends a message on Enter.

const composer = document.getElementById("latest");
const message = composer?.querySelector("textarea");
if (composer && message) {
  // On a touch screen, focus would raise the keyboard over the answer, and Enter is the only way to a new line.
  if (matchMedia("(hover: hover)").matches) {
    addEventListener("load", () => message.focus({ preventScroll: true }));
    message.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      composer.querySelector("button")?.click();
    });
  }
  addEventListener("load", () => document.querySelector(".waits")?.scrollIntoView({ block: "nearest" }));

  let atTheEnd = false;
  let height = 0;
  addEventListener("sandpit:updating", () => {
    atTheEnd = composer.getBoundingClientRect().top < innerHeight;
    height = document.body.scrollHeight;
  });
  addEventListener("sandpit:updated", () => {
    if (!atTheEnd || height === document.body.scrollHeight) return;
    (document.querySelector(".waits") ?? composer.querySelector(".row"))?.scrollIntoView({ block: "nearest" });
  });
}
