// Where the person is in the queue, and what each of their commands does there.

const isWork = (stop) => stop.section === "Open" || stop.section === "Set aside";

class Cursor {
  constructor(opening, marks) {
    this.marks = marks;
    this.ahead = opening.ahead;
    // Marks may be left in the browser from a queue that had other answers.
    const others = marks.unsaved.filter((key) => !marks.rows.has(key));
    for (const key of others) {
      const [card, round, samples] = JSON.parse(key);
      marks.rows.set(key, { card, round, samples });
    }
    // The person goes on where they left off, though a half-marked answer is sorted late.
    const begun = [...marks.unsaved, marks.lastMarked];
    const work = opening.stops.filter(isWork);
    // The closing page stands between the answers that need a person and the rest.
    this.stops = [
      ...work.filter((stop) => begun.includes(stop.key)),
      ...work.filter((stop) => !begun.includes(stop.key)),
      { section: "End" },
      ...opening.stops.slice(work.length),
      ...others.map((key) => ({ key, section: "Recovered" })),
    ];
    this.list = null; // while the list is open: its filter, and the chosen row
    this.isUntouched = true; // until the person's first command
    this.arrive(0);
    this.skipFinished();
  }

  get stop() {
    return this.stops[this.at];
  }

  get key() {
    return this.stop.key;
  }

  get screen() {
    return this.marks.screens.get(this.key);
  }

  get lines() {
    return this.screen?.lines ?? [];
  }

  /** The line that the next mark goes to. There is none after the last open line. */
  get line() {
    return this.lines.find((line) => line.id === this.lineId);
  }

  /** The line that was marked by the key before, if it was. */
  get justMarked() {
    return this.lines.find((line) => line.id === this.justMarkedId);
  }

  /** The line whose reason is being typed. */
  get explained() {
    return this.lines.find((line) => line.id === this.explainedId);
  }

  // Between answers

  arrive(at) {
    this.at = at;
    this.notice = "";
    this.isPlaced = false;
    this.select(undefined);
    this.placeOnceShown();
    this.refresh();
  }

  /** Read this answer from the files again, and try again any save that failed. */
  refresh() {
    const ahead = this.stops.slice(this.at, this.at + this.ahead).flatMap((stop) => stop.key ?? []);
    this.marks.retry();
    this.marks.fetch(this.key, [...this.marks.unsaved, ...ahead]);
  }

  receive(request, reply) {
    const pointsHere = () => this.line && this.marks.points(this.key, this.line);
    const before = pointsHere();
    this.marks.receive(request, reply, this.key);
    if (this.isUntouched) return this.skipFinished();
    // The next key was meant for the line as it was, and must not replace what has just appeared.
    if (this.line && !this.marks.draft(this.key, this.line) && pointsHere() !== before) {
      this.select(undefined);
      this.marks.justStored.clear();
      this.notice = "That line was marked elsewhere meanwhile. Use ↑ and ↓ to choose a line.";
    }
    this.placeOnceShown();
  }

  /** Start on the first line that still needs the person. */
  skipFinished() {
    this.isPlaced = false;
    this.placeOnceShown();
    const needsNothing = () => this.screen && !this.line && !this.homeless().length;
    while (isWork(this.stop) && needsNothing()) this.arrive(this.at + 1);
  }

  placeOnceShown() {
    if (this.isPlaced || !this.screen) return;
    this.isPlaced = true;
    this.select(this.faulty() ?? this.lines.find((line) => this.isWanted(line)));
  }

  go(at) {
    this.list = null;
    this.endVisit();
    if (this.stops[at]) this.arrive(at);
  }

  /** From here on, a change to this answer's marks keeps the old one among the earlier grades. */
  endVisit() {
    this.marks.justStored.clear();
    this.isTyping = false;
  }

  /** Send what has been given. A reason waits while the person is typing it. */
  save(hasFocus) {
    this.marks.save(hasFocus && this.explained && this.marks.draft(this.key, this.explained));
  }

  /** Go to the next answer, unless something typed here needs fixing first. */
  goOn() {
    // A conflict comes unasked. Keys that are typed ahead must not be drawn to its line.
    const needsFixing = (line) =>
      this.isFaulty(line) && (line === this.line || !this.marks.draft(this.key, line).conflict);
    const line = this.lines.find(needsFixing);
    if (!line) return this.go(this.at + 1);
    this.select(line);
    const draft = this.marks.draft(this.key, line);
    if (!draft.conflict && lacksReason(line, draft)) this.explain();
  }

  goToSpotCheck() {
    const at = this.stops.findIndex((stop) => stop.spot && !this.isDone(stop));
    if (at >= 0) this.go(at);
    else this.notice = "No mark is left to spot-check. Run the cell again for a new draw.";
  }

  goToUnsaved() {
    const keys = this.marks.stuck.filter((key) => key !== this.key);
    this.go(this.stops.findIndex((stop) => keys.includes(stop.key)));
  }

  isDone(stop) {
    const line = this.marks.screens.get(stop.key)?.lines.find(({ id }) => id === stop.spot);
    return Boolean(line) && this.marks.points(stop.key, line) !== null;
  }

  // Between lines

  select(line) {
    this.lineId = line?.id;
    this.justMarkedId = this.explainedId = undefined;
    this.isTyping = false;
  }

  step(by) {
    const from = this.line ? this.lines.indexOf(this.line) : this.lines.length;
    const isFresh = !this.line && by > 0;
    this.select(this.lines[isFresh ? 0 : Math.max(0, from + by)]);
  }

  /** Whether the cursor stops at a line by itself. */
  isWanted(line) {
    if (this.isFaulty(line)) return true;
    if (this.marks.points(this.key, line) !== null) return false;
    if (this.stop.spot) return line.id === this.stop.spot;
    return line.open || this.screen.aside.some((item) => item.line === line.id);
  }

  /** In a spot check the machine's mark stays hidden until the person has given theirs. */
  isBlind(line) {
    if (line.id !== this.stop.spot) return false;
    const points = this.marks.points(this.key, line);
    return points === null || Number.isNaN(points) || (this.isTyping && line === this.line);
  }

  faulty() {
    return this.lines.find((line) => this.isFaulty(line));
  }

  isFaulty(line) {
    const draft = this.marks.draft(this.key, line);
    return Boolean(draft && faultOf(line, draft));
  }

  moveOnFrom(line) {
    const later = this.lines.slice(this.lines.indexOf(line) + 1);
    this.select(later.find((other) => this.isWanted(other)));
    this.justMarkedId = line.id;
  }

  // Marking

  /** A digit, a minus sign or a decimal point. */
  type(character) {
    // "0" moves the cursor on, so the point of "0.5" has to bring it back.
    const before = this.justMarked && this.marks.latest(this.key, this.justMarked);
    if (character === "." && before && /^-?\d+$/.test(before.typed)) {
      this.select(this.justMarked);
      this.isTyping = true;
    }
    if (this.isTyping && !joins(this.line, this.typed, character)) this.finish();
    const line = this.lineToMark();
    if (!line || this.explained) return;
    const typed = (this.isTyping ? this.typed : "") + character;
    if (this.isTyping) this.marks.edit(this.key, line, { typed });
    else this.marks.begin(this.key, line, { typed });
    this.justMarkedId = undefined;
    this.isTyping = true;
    if (isFinished(line, typed)) this.finish();
  }

  get typed() {
    return this.marks.latest(this.key, this.line).typed;
  }

  give(line, points, more = {}) {
    this.select(line);
    this.marks.begin(this.key, line, { typed: String(points), ...more });
    this.finish();
  }

  /** Leave the line that has just been given points, by way of its reason if it needs one. */
  finish() {
    const line = this.line;
    if (lacksReason(line, this.marks.latest(this.key, line))) {
      this.explain();
      this.justMarkedId = line.id;
    } else {
      this.moveOnFrom(line);
    }
  }

  endNumber() {
    if (this.isTyping) this.finish();
  }

  decide(isMet) {
    const line = this.lineToMark();
    if (line) this.give(line, isMet ? line.met : 0);
  }

  lineToMark() {
    if (!this.line && this.screen) this.notice = "No line is chosen. Use ↑ and ↓ to choose one.";
    return this.line;
  }

  /** The set-aside marks that `c` could put on a line, the likeliest last. */
  asideFor(line) {
    const own = this.screen.aside.filter((item) => item.line === line.id);
    if (own.length) return own;
    const drafts = this.lines.map((other) => this.marks.draft(this.key, other));
    const isTaken = (item) => drafts.some((draft) => draft?.confirms === item.fingerprint);
    return this.homeless()
      .filter((item) => !isTaken(item))
      .reverse();
  }

  /** The set-aside marks whose line's id is no longer on the card. */
  homeless() {
    return this.screen.aside.filter((item) => !this.lines.some((line) => line.id === item.line));
  }

  confirm() {
    const line = this.lineToMark();
    if (!line) return;
    const item = this.asideFor(line).at(-1);
    if (!item) {
      this.notice = "No mark is set aside here.";
      return;
    }
    this.give(line, item.points, {
      reason: item.reason || "Confirmed.",
      confirms: item.fingerprint,
    });
  }

  /** Take the person's mark on the same transcript or, failing that, the machine's. */
  accept() {
    const line = this.lineToMark();
    if (!line) return;
    if (line.offer) this.give(line, line.offer.points, { reason: line.offer.reason });
    else if (line.machine.points !== null && !this.isBlind(line))
      this.give(line, line.machine.points);
    else this.notice = "This line has no mark to accept.";
  }

  clear() {
    const strays = this.marks.strays(this.key);
    if (strays.length) return strays.forEach(([id]) => this.marks.keep(this.key, id));
    const line = this.justMarked ?? this.line;
    this.select(line);
    if (line) this.marks.clear(this.key, line);
  }

  // Reasons

  explain() {
    const line = this.isTyping ? this.line : (this.justMarked ?? this.lineToMark());
    this.select(line);
    this.explainedId = line?.id;
  }

  get reason() {
    const line = this.explained;
    if (!line) return "";
    return (this.marks.draft(this.key, line) ?? line.stored[0])?.reason ?? "";
  }

  set reason(reason) {
    this.justMarkedId = undefined;
    if (this.explained) this.marks.edit(this.key, this.explained, { reason });
  }

  closeReason() {
    const line = this.explained;
    if (this.marks.points(this.key, line) === null) this.select(line);
    else this.moveOnFrom(line);
  }

  // The list

  openList() {
    this.select(this.line);
    this.list = { filter: "", chosen: 0 };
    this.list.chosen = Math.max(0, this.listed().indexOf(this.at));
  }

  /** The places of the stops that have every word of the filter. */
  listed() {
    const words = this.list.filter.toLowerCase().split(/\s+/);
    return [...this.stops.keys()].filter((at) => {
      const { key, section } = this.stops[at];
      if (!key) return false;
      const { card, round, samples, gist } = this.marks.rows.get(key);
      const text = [section, card, round, ...samples, gist].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    });
  }

  stepInList(by) {
    this.list.chosen = Math.max(0, Math.min(this.list.chosen + by, this.listed().length - 1));
  }

  goToChosen() {
    const at = this.listed()[this.list.chosen];
    if (at !== undefined) this.go(at);
  }
}
