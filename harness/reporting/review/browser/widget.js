// The widget's entry: it joins the keyboard, the mouse and the kernel to the cursor.

const REPEATING_KEYS = ["ArrowUp", "ArrowDown", "PageUp", "PageDown"];
const LIST_PAGE = 10;

/** The command that a key stands for just now, if any. Other keys go to the field in use. */
function commandFor(event, cursor, drawing) {
  const key = event.key === "," ? "." : event.key;
  if (cursor.list) {
    return {
      ArrowUp: () => cursor.stepInList(-1),
      ArrowDown: () => cursor.stepInList(1),
      PageUp: () => cursor.stepInList(-LIST_PAGE),
      PageDown: () => cursor.stepInList(LIST_PAGE),
      Enter: () => cursor.goToChosen(),
      Escape: () => (cursor.list = null),
    }[key];
  }
  const always = {
    ArrowUp: () => cursor.step(-1),
    ArrowDown: () => cursor.step(1),
    PageUp: () => drawing.scrollTranscript(-1),
    PageDown: () => drawing.scrollTranscript(1),
  };
  if (cursor.explained) {
    // The field opens as soon as "0" overrules the machine, though "0.5" may be on its way.
    if (key === "." && cursor.justMarked) return () => cursor.type(".");
    const closing = { Enter: () => cursor.closeReason(), Escape: () => cursor.select(cursor.line) };
    return { ...always, ...closing }[key];
  }
  if (/^[\d.-]$/.test(key)) return () => cursor.type(key);
  return {
    ...always,
    y: () => cursor.decide(true),
    n: () => cursor.decide(false),
    a: () => cursor.accept(),
    c: () => cursor.confirm(),
    r: () => cursor.explain(),
    e: () => drawing.showEvidence(),
    l: () => cursor.openList(),
    s: () => cursor.goToSpotCheck(),
    u: () => cursor.goToUnsaved(),
    " ": () => cursor.endNumber(),
    Backspace: () => cursor.clear(),
    Delete: () => cursor.clear(),
    Enter: () => cursor.goOn(),
    ArrowLeft: () => cursor.go(cursor.at - 1),
    ArrowRight: () => cursor.go(cursor.at + 1),
    Escape: () => leave(drawing.root),
  }[key.length === 1 ? key.toLowerCase() : key];
}

function leave(root) {
  root.blur();
  root.closest(".jp-Cell")?.focus();
}

/** Take the keyboard if the person has just run this cell and is not writing elsewhere. */
function focusIfJustRun(root) {
  const cell = root.closest(".jp-Cell");
  const active = document.activeElement;
  const activeCell = active?.closest(".jp-Cell");
  const isNear = cell && activeCell && [cell, cell.nextElementSibling].includes(activeCell);
  const isWriting = active?.isContentEditable && active.textContent.trim();
  if (!isNear || isWriting) return;
  root.focus({ preventScroll: true });
  root.scrollIntoView({ block: "nearest" });
}

function render({ model, el }) {
  const opening = model.get("opening");
  const kernel = new Kernel(model, reconnect);
  const marks = new Marks(opening, kernel);
  const cursor = new Cursor(opening, marks);
  const drawing = new Drawing(cursor, marks, opening);
  const { root } = drawing;
  root.tabIndex = 0;
  root.setAttribute("aria-label", "Review queue");

  // Drawing and focusing are done at once, so that the very next key lands in the right place.
  function update() {
    const hasFocus = root.contains(document.activeElement);
    if (kernel.isLive) cursor.save(hasFocus);
    drawing.draw();
    if (!hasFocus) return;
    let field = cursor.explained ? drawing.reason : root;
    if (cursor.list) field = drawing.filter;
    (kernel.isLive ? field : root).focus({ preventScroll: true });
  }

  /** The connection has gone or come back. What was on its way may be lost, so it goes again. */
  function reconnect() {
    kernel.requests.clear();
    cursor.refresh();
    update();
  }

  function run(command) {
    if (kernel.isLive) {
      cursor.notice = "";
      cursor.isUntouched = false;
      command();
    }
    update();
  }

  root.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (event.key === "Escape" && !kernel.isLive) return leave(root);
    const command = commandFor(event, cursor, drawing);
    if (!command) return;
    event.preventDefault();
    event.stopPropagation();
    // A key that is held down must not mark lines or pass over answers unread.
    if (!event.repeat || REPEATING_KEYS.includes(event.key)) run(command);
  });

  // Buttons are redrawn, so the focus stays on the root and never goes to one of them.
  root.addEventListener("mousedown", (event) => {
    if (!event.target.closest("button")) return;
    event.preventDefault();
    root.focus({ preventScroll: true });
  });

  root.addEventListener("click", (event) => {
    const target = event.target.closest(".clickable");
    // The second click of a double click would land on whatever the first has brought up.
    if (target && event.detail <= 1) run(target.whenClicked);
    else update();
  });

  drawing.reason.addEventListener("input", () => run(() => (cursor.reason = drawing.reason.value)));
  drawing.filter.addEventListener("input", () =>
    run(() => (cursor.list = { filter: drawing.filter.value, chosen: 0 })),
  );

  // The files may have changed while the person was away.
  root.addEventListener("focusin", (event) => {
    if (!root.contains(event.relatedTarget)) cursor.refresh();
  });

  root.addEventListener("focusout", () => {
    // Wait to see where the focus lands. A look at another window is not leaving.
    setTimeout(() => {
      if (root.contains(document.activeElement)) return;
      cursor.endVisit();
      update();
    });
  });

  // JupyterLab would take "1" to mean "make a heading". It keeps only the likes of Ctrl+S.
  const shareKeys = (event) =>
    root.toggleAttribute("data-lm-suppress-shortcuts", !event.ctrlKey && !event.metaKey);
  const receive = (reply) => {
    const request = kernel.answered(reply);
    if (request) cursor.receive(request, reply);
    update();
  };
  const warnOfUnsaved = (event) => {
    if (marks.unsaved.length) event.preventDefault();
  };
  model.on("msg:custom", receive);
  model.on("comm_live_update", reconnect);
  kernel.connection?.connectionStatusChanged.connect(reconnect);
  window.addEventListener("keydown", shareKeys, { capture: true });
  window.addEventListener("beforeunload", warnOfUnsaved);

  // The element is not on the page yet. It has a size as soon as it is.
  const arrival = new ResizeObserver(() => {
    if (!root.offsetHeight) return;
    arrival.disconnect();
    focusIfJustRun(root);
    update();
  });
  arrival.observe(root);
  el.append(root);
  update();

  return () => {
    arrival.disconnect();
    model.off("msg:custom", receive);
    model.off("comm_live_update", reconnect);
    kernel.connection?.connectionStatusChanged.disconnect(reconnect);
    window.removeEventListener("keydown", shareKeys, { capture: true });
    window.removeEventListener("beforeunload", warnOfUnsaved);
  };
}

export default { render };
