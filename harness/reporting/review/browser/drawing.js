// The queue on the page. Text is only ever added as text nodes, so none of it can become markup.

const MOST_BUTTONS = 21; // A line with more choices shows its span, and takes them typed.
const LIST_REACH = 100; // rows drawn on either side of the chosen one

const KEYS_SHOWN = [
  ["0–9 .", "points"],
  ["y n", "yes, no"],
  ["a", "accept"],
  ["r", "reason"],
  ["⌫", "clear"],
  ["↑ ↓", "line"],
  ["Enter", "next"],
  ["← →", "answer"],
  ["PgUp PgDn", "scroll"],
  ["e", "evidence"],
  ["l", "list"],
  ["s", "spot check"],
  ["Esc", "leave"],
];

/** An element. `name` is its tag and its classes, like "p.quiet". Empty children are skipped. */
function make(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, ...children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** Have a click on an element carry out a command. The widget's one listener looks for it. */
function clickable(element, command) {
  element.whenClicked = command;
  element.classList.add("clickable");
  return element;
}

function button(label, command) {
  const element = clickable(make("button", label), command);
  element.tabIndex = -1; // Each has a key, and Tab leaves the queue.
  return element;
}

function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Scroll a pane, and not the notebook around it, until an element is in view. */
function reveal(pane, element) {
  if (!element) return;
  const outer = pane.getBoundingClientRect();
  const inner = element.getBoundingClientRect();
  if (inner.top < outer.top) pane.scrollTop -= outer.top - inner.top;
  else if (inner.bottom > outer.bottom) {
    pane.scrollTop += Math.min(inner.bottom - outer.bottom, inner.top - outer.top);
  }
}

class Drawing {
  constructor(cursor, marks, opening) {
    this.cursor = cursor;
    this.marks = marks;
    this.opening = opening;
    // These stay for good, so that redrawing disturbs no typing, click or scrolling.
    this.heading = make("div.heading");
    this.status = make("span.status");
    this.status.setAttribute("role", "status");
    this.alarms = make("div.alarms");
    this.alarms.setAttribute("role", "alert");
    this.facts = make("div.facts");
    this.talk = make("div.talk");
    this.lines = make("div.lines");
    this.reasonLabel = make("span");
    this.reason = make("input");
    this.reasonBox = make("label.reason", this.reasonLabel, this.reason);
    const reading = make("div.reading", this.talk, this.facts);
    this.answer = make("div.answer", reading, make("div.marking", this.lines, this.reasonBox));
    this.filter = make("input");
    this.filter.placeholder = "Filter by card, round, sample or words. ↑ ↓ choose, Enter opens.";
    this.rows = make("div.rows");
    this.list = make("div.list", this.filter, this.rows);
    this.page = make("div.page");
    this.buttons = make(
      "span.buttons",
      button("List", () => cursor.openList()),
      button("Back", () => cursor.go(cursor.at - 1)),
      button("Next", () => cursor.goOn()),
    );
    const keys = KEYS_SHOWN.map(([key, does]) => make("span", make("kbd", key), ` ${does}`));
    this.cutOff = make(
      "div.alarm",
      make("p", make("b", "This queue has lost its kernel, and takes no marks.")),
      make("p", "Your marks are kept. To save any that are left and go on, run this in a cell:"),
      make("pre", opening.cell),
      make("p", "If JupyterLab was restarted, or this comes back, reload the page first."),
    );
    this.root = make(
      "div.rb-review.tex2jax_ignore.mathjax_ignore",
      make("div.top", this.heading, this.status, this.buttons),
      this.alarms,
      this.answer,
      this.list,
      this.page,
      make("div.keys", make("b.asleep", "Click here, or Tab to here, to use the keys."), keys),
    );
  }

  draw() {
    const { list, screen, explained } = this.cursor;
    const { isLive } = this.marks.kernel;
    this.root.classList.toggle("cut-off", !isLive);
    this.list.hidden = !list;
    this.answer.hidden = Boolean(list) || !screen;
    this.page.hidden = Boolean(list || screen);
    this.reasonBox.hidden = !explained;
    this.drawHeading();
    this.drawStatus();
    if (!isLive) return this.cutOff.isConnected || fill(this.alarms, this.cutOff);
    this.drawAlarms();
    if (list) this.drawList();
    else if (screen) this.drawAnswer();
    else this.drawPage();
  }

  drawHeading() {
    const { stop, stops } = this.cursor;
    if (!stop.key) return fill(this.heading, make("b", "Review"));
    const section = stops.filter((other) => other.section === stop.section);
    const { card, round, samples, total } = this.marks.rows.get(stop.key);
    const twins = samples.length > 1 && ` and ${samples.length - 1} identical`;
    fill(
      this.heading,
      make("b", `${stop.section} ${section.indexOf(stop) + 1} of ${section.length}`),
      make(
        "span.quiet",
        ` · ${card} · ${round} · ${samples[0]}`,
        twins,
        !stop.spot && total && ` · ${total}`,
      ),
    );
  }

  drawStatus() {
    const { marks } = this;
    const count = marks.unsaved.reduce((sum, key) => sum + marks.drafts(key).size, 0);
    let state = marks.stuck.length ? "not saved yet" : "waiting for the kernel";
    if (!marks.kernel.isLive) state = "kept in this browser";
    fill(this.status, count ? `${counted(count, "mark")} ${state}` : "All saved");
  }

  drawAlarms() {
    const { cursor, marks } = this;
    const elsewhere = marks.stuck.filter((key) => key !== cursor.key).length;
    const error = marks.stuck.includes(cursor.key) && marks.errors.get(cursor.key);
    const alarms = [
      elsewhere > 0 && [
        `Marks on ${counted(elsewhere, "other answer")} are not saved. `,
        button([make("kbd", "u"), " Show"], () => cursor.goToUnsaved()),
      ],
      error ? `Not saved: ${error}` : marks.unreadable.get(cursor.key),
      ...marks.strays(cursor.key).map(([id, { typed, reason }]) => {
        return `There is no line ${id} to save this on: ${typed} ${reason} (Backspace drops it)`;
      }),
      cursor.notice,
    ];
    fill(
      this.alarms,
      alarms.filter(Boolean).map((alarm) => make("p.alarm", alarm)),
    );
  }

  /** What stands in the place of an answer: the closing page, or a wait for the kernel. */
  drawPage() {
    const { cursor, marks } = this;
    if (cursor.key) {
      const isComing = !marks.unreadable.has(cursor.key);
      return fill(this.page, isComing && make("p", "Waiting for the kernel to send this answer."));
    }
    const open = [...marks.rows.values()].filter((row) => row.open).length;
    const spots = cursor.stops.filter((stop) => stop.spot && !cursor.isDone(stop)).length;
    let left = open ? `Open lines are left on ${counted(open, "answer")}.` : "No line is open.";
    const isSaving = marks.kernel.waiting.some((request) => request.save);
    if (isSaving) left = "The last marks are on their way.";
    fill(
      this.page,
      make("p", make("b", cursor.at ? "End of the queue. " : "Nothing to review. "), left),
      spots > 0 &&
        make(
          "p",
          make("kbd", "s"),
          ` spot-checks ${counted(spots, "machine mark")}, drawn at random.`,
        ),
      marks.rows.size > 0 &&
        make("p", make("kbd", "l"), " lists every answer, to reopen any line."),
      cursor.at > 0 && make("p", make("code", "harness report"), " brings the reports up to date."),
      this.opening.problems.map((problem) => make("p.alarm", `Left out: ${problem}`)),
    );
  }

  drawList() {
    const { cursor, marks } = this;
    const { chosen, filter } = cursor.list;
    const listed = cursor.listed();
    const { stuck } = marks;
    const near = listed.slice(Math.max(0, chosen - LIST_REACH), chosen + LIST_REACH);
    const rows = near.map((at) => {
      const stop = cursor.stops[at];
      const { card, round, samples, gist, total, open } = marks.rows.get(stop.key);
      let state = open ? counted(open, "open line") : total;
      if (stop.spot) state = cursor.isDone(stop) ? "checked" : stop.spot;
      if (stuck.includes(stop.key)) state = make("b.fault", "not saved");
      const row = make(
        at === listed[chosen] ? "div.row.current" : "div.row",
        make("span.quiet", stop.section),
        make("span", `${card} · ${round}`, samples.length > 1 && ` × ${samples.length}`),
        make("span", gist || "(no answer)"),
        make("span.quiet", state),
      );
      return clickable(row, () => cursor.go(at));
    });
    const hidden = listed.length - near.length;
    fill(
      this.rows,
      rows.length ? rows : make("p.quiet", "No answer matches."),
      hidden > 0 && make("p.quiet", `${hidden} more. Type to narrow the list.`),
    );
    if (this.filter.value !== filter) this.filter.value = filter;
    reveal(this.rows, this.rows.querySelector(".current"));
  }

  drawAnswer() {
    const { cursor } = this;
    const { screen, explained } = cursor;
    this.drawTranscript(screen);
    this.openAtAnswer(screen.key);
    const blind = screen.lines.find((line) => cursor.isBlind(line));
    for (const run of this.talk.querySelectorAll("mark")) {
      const lines = run.lines.filter((id) => id !== blind?.id);
      run.classList.toggle("evidence", lines.length > 0);
      run.classList.toggle("current", lines.includes(cursor.lineId));
      if (lines.includes(cursor.lineId)) run.closest("details")?.setAttribute("open", "");
    }
    const homeless = cursor
      .homeless()
      .map((item) => this.aside(item, "puts it on the chosen line"));
    fill(
      this.lines,
      homeless,
      screen.lines.map((line) => this.line(line)),
    );
    if (explained) {
      fill(this.reasonLabel, `Reason for ${explained.id}, then `, make("kbd", "Enter"));
      if (this.reason.value !== cursor.reason) this.reason.value = cursor.reason;
    }
    // A reply from the kernel must not undo the person's own scrolling.
    const place = [cursor.at, cursor.lineId, cursor.explainedId].join();
    if (place !== this.place) reveal(this.lines, this.lines.querySelector(".current"));
    this.place = place;
  }

  drawTranscript({ key, parts, facts }) {
    const content = JSON.stringify([key, parts, facts]);
    if (content === this.content) return;
    this.content = content;
    const labelled = (kind, label, text) => {
      const body = make("div.text", text);
      body.dir = "auto";
      return make(`div.part.is-${kind}`, make("span.label", label), body);
    };
    const run = ({ text, lines, code }) => {
      const words = code ? make("code", text) : text;
      return lines.length ? Object.assign(make("mark", words), { lines }) : words;
    };
    const said = ({ image, runs }) => [
      image && Object.assign(make("img"), { src: image, alt: "" }),
      runs.length ? runs.map(run) : make("i.quiet", "empty"),
    ];
    const folded = (part) => make("details", make("summary", part.title), said(part));
    fill(
      this.talk,
      parts.map((part) => labelled(part.kind, part.label, part.title ? folded(part) : said(part))),
    );
    fill(
      this.facts,
      facts.map(([label, text]) => labelled("fact", label, text)),
    );
  }

  /** Scroll past the prompts and the thinking, as soon as a new answer is on the page. */
  openAtAnswer(key) {
    if (key === this.key || !this.talk.offsetHeight) return;
    this.key = key;
    this.talk.scrollTop = this.facts.scrollTop = this.lines.scrollTop = 0;
    reveal(this.talk, [...this.talk.querySelectorAll(".is-answer")].at(-1));
  }

  line(line) {
    const { cursor, marks } = this;
    const points = marks.points(cursor.key, line);
    const isBlind = cursor.isBlind(line);
    const tiers = line.tiers.map((tier) =>
      make("div", line.tiers.length > 1 && make("b", `(${pointsText(tier.points)}) `), tier.text),
    );
    const hints = [
      line.offer && this.offer(line.offer),
      cursor.screen.aside
        .filter((item) => item.line === line.id)
        .slice(-1)
        .map((item) => this.aside(item, "confirms it")),
    ];
    const element = make(
      "div.line",
      tiers,
      make("div.choices", this.choices(line, points), make("code.quiet", line.id)),
      isBlind
        ? make("p.quiet", "The machine's mark shows once you give yours.")
        : this.machine(line),
      points === null && hints,
      this.yours(line),
    );
    element.dataset.line = line.id;
    element.classList.toggle("current", line.id === cursor.lineId);
    element.classList.toggle("wanted", cursor.isWanted(line));
    return clickable(element, () => cursor.select(line));
  }

  choices(line, given) {
    const isLong = line.choices.length > MOST_BUTTONS;
    const choices = isLong ? [line.choices[0], line.choices.at(-1)] : line.choices;
    const machine = this.cursor.isBlind(line) ? null : line.machine.points;
    const buttons = choices.map((points) => {
      let label = pointsText(points);
      if (line.kind === "fail") label = points ? "1 fails" : "0 no";
      const choice = button(label, () => this.cursor.give(line, points));
      choice.setAttribute("aria-pressed", points === given);
      choice.classList.toggle("machine", points === machine);
      return choice;
    });
    return isLong ? [buttons[0], "to", buttons[1]] : buttons;
  }

  machine(line) {
    const { points, by, unsure, probability, reason, evidence } = line.machine;
    const verdict = points === null ? "Pending" : `The ${by} gave ${pointsText(points)}`;
    return make(
      "p.quiet",
      make("b", verdict),
      probability !== null && ` (${Math.round(100 * probability)}% sure)`,
      unsure && [" ", make("span.tag", "unsure")],
      reason && `: ${reason}`,
      evidence.map((quote) => [" · ", make("q", quote)]),
    );
  }

  offer({ points, reason, source }) {
    const text = `You gave ${pointsText(points)} to the same answer ${source}`;
    return make(
      "p.hint",
      text,
      reason && [": ", make("q", reason)],
      ". ",
      make("kbd", "a"),
      " accepts it.",
    );
  }

  aside({ points, reason, text }, action) {
    return make(
      "p.hint",
      `Set aside: you gave ${pointsText(points)}`,
      reason && ` (${reason})`,
      " when a line read ",
      make("q", text),
      " ",
      make("kbd", "c"),
      ` ${action}.`,
    );
  }

  /** The person's stored mark, and over it whatever they have typed. */
  yours(line) {
    const { cursor, marks } = this;
    const said = (points, reason) => [points, reason].filter(Boolean).join(": ") || "no mark";
    const stored = line.stored.map((mark) => said(pointsText(mark?.points ?? ""), mark?.reason));
    const draft = marks.draft(cursor.key, line);
    const isUnfinished = cursor.isTyping && line === cursor.line;
    const fault = draft && !isUnfinished && faultOf(line, draft);
    return [
      line.stored.some(Boolean) &&
        make("p.stored", make("b", "Saved "), [...new Set(stored)].join(" / ")),
      draft && make("p.draft", make("b", "Typed "), said(pointsText(draft.typed), draft.reason)),
      isUnfinished && make("p.draft", make("kbd", "Space"), " ends the number."),
      fault && make("p.fault", fault),
    ];
  }

  /** Turn a page of the transcript and, once that is at its end, of the ground truth. */
  scrollTranscript(pages) {
    for (const pane of [this.talk, this.facts]) {
      const before = pane.scrollTop;
      pane.scrollTop += 0.9 * pages * pane.clientHeight;
      if (pane.scrollTop !== before) return;
    }
  }

  showEvidence() {
    const evidence = this.talk.querySelector("mark.current");
    if (!evidence) {
      this.cursor.notice = "No evidence is marked for the chosen line.";
      return;
    }
    // A third of the way down, so that the text on both sides of it shows.
    const pane = this.talk.getBoundingClientRect();
    this.talk.scrollTop += evidence.getBoundingClientRect().top - pane.top - pane.height / 3;
  }
}
