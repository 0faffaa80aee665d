// The person's marks on their way to the kernel: typed (a draft), sent, and then stored.

class Marks {
  constructor(model, onChange) {
    const opening = model.get("opening");
    this.model = model;
    this.onChange = onChange;
    this.rows = new Map(opening.rows.map((row) => [row.key, row]));
    this.screens = new Map();
    this.unreadable = new Map(); // key → why the kernel cannot show the answer
    this.drafts = new Map(); // key → line id → draft
    this.errors = new Map(); // key → why its last save failed
    this.sent = new Map(); // request id → the request, until its reply comes
    // Every view of the widget hears every reply, so each has ids of its own.
    this.view = Math.random().toString(36).slice(2);
    this.requests = 0;
    this.isCutOff = false; // once the kernel has been restarted or shut down
    this.take(opening.screens);
  }

  // Reading

  draft(key, line) {
    return this.drafts.get(key)?.get(line.id);
  }

  /** The newest mark on a line that the kernel has been sent and has not answered. */
  waiting(key, line) {
    const saves = this.saves().filter((request) => request.save === key);
    return saves.flatMap((request) => request.marks).findLast((mark) => mark.line === line.id);
  }

  saves() {
    return [...this.sent.values()].filter((request) => request.save);
  }

  /** Each sample's mark on a line, as it will stand once the kernel has caught up. */
  standing(key, line) {
    const mark = this.waiting(key, line);
    if (!mark) return line.stored;
    const { points, reason } = mark;
    return line.stored.map(() => (points === null ? null : { points, reason }));
  }

  /** The person's points on a line: null if some sample has none, or if the samples differ. */
  points(key, line) {
    const draft = this.draft(key, line);
    if (draft && !draft.conflict) return draftPoints(line, draft);
    const [first, ...others] = this.standing(key, line).map((mark) => mark?.points ?? null);
    return others.every((points) => points === first) ? first : null;
  }

  /** The keys of the answers that hold something typed and not sent. */
  unsaved() {
    return [...this.drafts].filter(([, drafts]) => drafts.size).map(([key]) => key);
  }

  // Changing

  /** Change a line's draft. A new one remembers the line and the marks that were on screen. */
  edit(key, line, changes) {
    if (!this.drafts.has(key)) this.drafts.set(key, new Map());
    let draft = this.draft(key, line);
    const restsOn = { seen: this.standing(key, line), fingerprint: line.fingerprint };
    if (!draft) {
      const before = restsOn.seen[0];
      const typed = String(before?.points ?? "");
      // A stored reason is for the points that it came with. A bare remark is for any.
      const keepsReason = typed === "" || (changes.typed ?? typed) === typed;
      draft = { typed, reason: keepsReason ? (before?.reason ?? "") : "", ...restsOn };
    }
    if ("typed" in changes) {
      if (draft.conflict) draft = { ...draft, ...restsOn, conflict: null };
      draft = { ...draft, confirms: null };
    }
    this.drafts.get(key).set(line.id, { ...draft, ...changes });
  }

  /** Drop a line's draft or, where it has none, draft the removal of its mark. */
  clear(key, line) {
    if (this.draft(key, line)) this.drafts.get(key).delete(line.id);
    else if (this.standing(key, line).some(Boolean))
      this.edit(key, line, { typed: "", reason: "" });
  }

  /** Send an answer's sound drafts in one message. The others stay as they are. */
  save(key) {
    if (this.isCutOff) return;
    const drafts = new Map();
    const marks = [];
    for (const line of this.screens.get(key)?.lines ?? []) {
      const draft = this.draft(key, line);
      if (!draft || faultOf(line, draft)) continue;
      this.drafts.get(key).delete(line.id);
      drafts.set(line.id, draft);
      marks.push({
        line: line.id,
        points: draftPoints(line, draft),
        reason: draft.reason.trim(),
        fingerprint: draft.fingerprint,
        seen: draft.seen,
        confirms: draft.confirms ?? null,
      });
    }
    if (!marks.length) return;
    this.errors.delete(key);
    this.send({ save: key, marks }, drafts);
  }

  /** Drafts on lines that a rewording has taken away, as [line id, draft]. */
  strays(key) {
    const ids = this.screens.get(key).lines.map((line) => line.id);
    return [...(this.drafts.get(key) ?? [])].filter(([id]) => !ids.includes(id));
  }

  dropStrays(key) {
    for (const [id] of this.strays(key)) this.drafts.get(key).delete(id);
  }

  // Messages

  /** Ask for the first of these screens afresh, and for those of the others that are missing. */
  fetch([current, ...ahead]) {
    const asked = new Set([...this.sent.values()].flatMap((request) => request.show ?? []));
    const missing = ahead.filter((key) => !this.screens.has(key) && !asked.has(key));
    this.send({ show: [current, ...missing] });
  }

  send(request, drafts) {
    const id = `${this.view}-${this.requests++}`;
    this.sent.set(id, { ...request, drafts });
    this.model.send({ id, ...request });
  }

  receive(reply) {
    const request = this.sent.get(reply.id);
    if (!request) return;
    this.sent.delete(reply.id);
    this.take(reply.screens);
    if (request.save) this.restoreRefused(request, reply);
    this.onChange();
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

  /** What the kernel did not store becomes a draft again, unless a newer one has been typed. */
  restoreRefused(request, reply) {
    const drafts = this.drafts.get(request.save);
    const conflicts = new Map(Object.entries(reply.conflicts ?? {}));
    if (reply.error) this.errors.set(request.save, reply.error);
    for (const [id, draft] of request.drafts) {
      if (!reply.error && !conflicts.has(id)) continue;
      const newest = drafts.get(id) ?? draft;
      const isSentAgain = this.waiting(request.save, { id });
      if (!isSentAgain)
        drafts.set(id, { ...newest, seen: draft.seen, conflict: conflicts.get(id) });
    }
  }
}
