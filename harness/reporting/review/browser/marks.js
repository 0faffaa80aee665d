// The person's marks on their way to the file. Each is a draft, in the browser's local storage,
// from its first key until the kernel says that it is stored. So a draft outlasts the page and the
// kernel, and any live queue of the workspace sends it.

class Marks {
  constructor(opening, kernel) {
    this.kernel = kernel;
    this.prefix = `roundbook drafts ${opening.workspace}\n`; // An answer's key follows.
    this.lastMarkedItem = `roundbook last marked ${opening.workspace}`;
    this.rows = new Map(opening.rows.map((row) => [row.key, row]));
    this.screens = new Map();
    this.unreadable = new Map(); // key → why the kernel cannot show the answer
    this.errors = new Map(); // key → why its last save failed
    this.justStored = new Map(); // line id → its stored draft, until the person leaves the answer
    this.take(opening.screens);
  }

  // Reading

  /** An answer's drafts, by line id. */
  drafts(key) {
    return new Map(JSON.parse(localStorage.getItem(this.prefix + key)));
  }

  draft(key, line) {
    return this.drafts(key).get(line.id);
  }

  /** What was last typed on a line during this visit, even if it is stored by now. */
  latest(key, line) {
    return this.draft(key, line) ?? this.justStored.get(line.id);
  }

  /** The keys of the workspace's answers that have drafts. */
  get unsaved() {
    const items = Object.keys(localStorage).filter((item) => item.startsWith(this.prefix));
    return items.map((item) => item.slice(this.prefix.length));
  }

  /** Those of them that are not just waiting for the kernel. */
  get stuck() {
    const hasCome = (key) => this.screens.has(key) || this.unreadable.has(key);
    const isHeld = (key) => [...this.drafts(key).values()].some((draft) => !this.isSent(draft));
    return this.unsaved.filter((key) => hasCome(key) && isHeld(key));
  }

  get lastMarked() {
    return localStorage.getItem(this.lastMarkedItem);
  }

  isSent(draft) {
    return this.kernel.waiting.some((request) => request.draft === draft.id);
  }

  /** The person's points on a line: null if some sample has none, or if the samples differ. */
  points(key, line) {
    const draft = this.draft(key, line);
    if (draft && !draft.conflict) return draftPoints(line, draft);
    const [first, ...others] = line.stored.map((mark) => mark?.points ?? null);
    return others.every((points) => points === first) ? first : null;
  }

  /** Drafts whose line or whose answer has gone, as [line id, draft]. */
  strays(key) {
    if (!this.screens.has(key) && !this.unreadable.has(key)) return [];
    const ids = this.screens.get(key)?.lines.map((line) => line.id) ?? [];
    return [...this.drafts(key)].filter(([id]) => !ids.includes(id));
  }

  // Changing

  /** Keep a line's draft or, given none, drop it. */
  keep(key, lineId, draft) {
    const drafts = this.drafts(key);
    if (draft) drafts.set(lineId, draft);
    else drafts.delete(lineId);
    if (drafts.size) localStorage.setItem(this.prefix + key, JSON.stringify([...drafts]));
    else localStorage.removeItem(this.prefix + key);
  }

  /** Change a line's draft. A new one remembers the line and the marks that were on screen. */
  edit(key, line, changes) {
    let draft = this.latest(key, line);
    if (!draft) {
      const [before] = line.stored;
      const typed = String(before?.points ?? "");
      // A stored reason is for the points that it came with. A bare remark is for any.
      const keepsReason = typed === "" || (changes.typed ?? typed) === typed;
      draft = { typed, reason: keepsReason ? (before?.reason ?? "") : "", ...onScreen(line) };
    }
    this.keep(key, line.id, { ...draft, ...changes, id: uniqueId() });
    localStorage.setItem(this.lastMarkedItem, key);
  }

  /** Begin new points. After a conflict, they may replace the mark that is on screen now. */
  begin(key, line, changes) {
    const anew = this.draft(key, line)?.conflict && onScreen(line);
    this.edit(key, line, { confirms: null, ...anew, ...changes });
  }

  /** Drop a draft that is going nowhere, or else draft the removal of the line's mark. */
  clear(key, line) {
    const draft = this.draft(key, line);
    if (draft && (draft.conflict || !draft.steps.length)) this.keep(key, line.id);
    else if (draft || line.stored.some(Boolean)) this.edit(key, line, { typed: "", reason: "" });
  }

  // Messages

  /** Send each sound draft that is not on its way yet, but for the one that is `held` back. */
  save(held) {
    for (const key of this.unsaved.filter((other) => !this.errors.has(other))) {
      for (const line of this.screens.get(key)?.lines ?? []) {
        const draft = this.draft(key, line);
        if (!draft || draft.id === held?.id || this.isSent(draft) || faultOf(line, draft)) continue;
        const { fingerprint, seen, steps, confirms = null } = draft;
        const given = { points: draftPoints(line, draft), reason: draft.reason.trim() };
        // With no reply there is no knowing which step the file has, so the next may replace any.
        const step = given.points === null ? null : given;
        this.keep(key, line.id, { ...draft, steps: [...steps, step] });
        const mark = { line: line.id, ...given, fingerprint, seen, steps, confirms };
        this.kernel.send({ save: key, mark, draft: draft.id });
      }
    }
  }

  /** Give one more try to each save that has failed, or is about to. */
  retry() {
    this.errors.clear();
    for (const request of this.kernel.waiting) request.hasAnotherTry = true;
  }

  /** Ask for one screen afresh, and for those of the others that are missing. */
  fetch(current, others) {
    const asked = new Set(this.kernel.waiting.flatMap((request) => request.show ?? []));
    const missing = others.filter((key) => !this.screens.has(key) && !asked.has(key));
    this.kernel.send({ show: [current, ...missing].filter(Boolean) });
  }

  /** Take in the kernel's reply. `shown` is the key of the answer that is on screen. */
  receive(request, { screens, conflict, error }, shown) {
    this.take(screens);
    const { save: key, mark } = request;
    const draft = key && this.drafts(key).get(mark.line);
    if (!draft || draft.id !== request.draft) return; // A newer draft has a reply of its own.
    if (error && request.hasAnotherTry) return;
    if (error) this.errors.set(key, error);
    else if (conflict) this.keep(key, mark.line, { ...draft, conflict });
    else {
      this.keep(key, mark.line);
      if (key === shown) this.justStored.set(mark.line, draft);
    }
  }

  take(screens) {
    for (const screen of screens) {
      if (screen.error) {
        this.unreadable.set(screen.key, screen.error);
        continue;
      }
      this.unreadable.delete(screen.key);
      this.screens.set(screen.key, screen);
      this.rows.set(screen.key, screen);
    }
  }
}

/** What a draft rests on. The kernel refuses it if the line or its marks are no longer these. */
function onScreen(line) {
  return { fingerprint: line.fingerprint, seen: line.stored, steps: [], conflict: null };
}
