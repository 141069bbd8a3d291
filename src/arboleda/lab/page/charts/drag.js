// Dragging on a chart moves the setting that its drawing `drags`: sideways from anywhere on it, or,
// if it has a `grip`, up and down from there.

/** Pixels that a finger must go sideways to show that it is not scrolling. */
const SLOP = 16;

export function hasMovedSideways(start, event) {
  const [across, along] = ["clientX", "clientY"].map((axis) => Math.abs(event[axis] - start[axis]));
  return across > Math.max(SLOP, 2 * along);
}

// A grip moves the way that the page scrolls, so a finger has to pick it with a tap before it can drag it.
addEventListener("pointerdown", ({ target }) => {
  if (!target.matches(".grip")) document.querySelector(".is-picked")?.classList.remove("is-picked");
});

export function listenForDrags(element, currentDrawing, widget) {
  let drag;

  function move({ clientX, clientY }) {
    const drawing = currentDrawing();
    widget.set(drawing.drags, drawing.grip ? drawing.yAt(clientY) : drawing.xAt(clientX));
  }

  element.addEventListener("pointerdown", (event) => {
    const { drags, grip } = currentDrawing() ?? {};
    if (!drags || event.button !== 0 || (grip && event.target !== grip)) return;
    const isSure = event.pointerType === "mouse" || element.classList.contains("is-picked");
    if (grip && !isSure) return;
    element.setPointerCapture(event.pointerId);
    drag = { start: event, isSure, undo: widget.set.bind(widget, drags, widget.settings[drags]) };
    if (isSure && !grip) move(event);
  });
  element.addEventListener("pointermove", (event) => {
    if (event.pointerId !== drag?.start.pointerId) return;
    drag.isSure ||= hasMovedSideways(drag.start, event);
    if (drag.isSure) move(event);
  });
  element.addEventListener("pointerup", ({ target }) => target.matches(".grip") && element.classList.add("is-picked"));
  // The browser has taken the gesture for a scroll or a pinch after all.
  element.addEventListener("pointercancel", () => drag?.isSure && drag.undo());
  element.addEventListener("lostpointercapture", (event) => event.target === element && (drag = null));
}
