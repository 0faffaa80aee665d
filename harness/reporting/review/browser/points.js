// Points as they are typed. The kernel checks them again, by `Line.allowed`.

const TYPED_NUMBER = /^-?(\d+\.?\d{0,6}|\.\d{1,6})$/;

function pointsText(points) {
  return String(points).replace("-", "−");
}

/** What typed text gives on a line, or NaN where the line does not allow it. */
function pointsOf(line, typed) {
  if (!TYPED_NUMBER.test(typed)) return NaN;
  let points = Number(typed);
  if (line.kind === "fail" && points) return line.met;
  if (line.kind === "deduction" && points) points = -Math.abs(points);
  return line.lowest <= points && points <= line.best ? points : NaN;
}

/** Whether a key belongs to the number before it. 0.7 goes on to 0.75, but never to 0.71. */
function joins(line, typed, key) {
  const [units, decimals] = typed.split(".");
  if (!decimals) return true;
  const whole = Math.abs(Number(units)) || 0;
  const known = [whole + 0.25, whole + 0.75, ...line.choices.map(Math.abs)];
  return known.some((points) => String(points).startsWith(`${whole}.${decimals}${key}`));
}

/** Whether no further digit is to be expected, so that the cursor can move on by itself. */
function isFinished(line, typed) {
  if (typed === "-") return false;
  if (typed.includes(".")) return ![..."0123456789"].some((next) => joins(line, typed, next));
  const size = Math.abs(Number(typed));
  const largest = Math.max(line.best, -line.lowest);
  return line.kind === "fail" || size === 0 || size * 10 > largest;
}

function overrules(line, points) {
  return points !== null && line.machine.points !== null && line.machine.points !== points;
}

/** The points of a draft. Empty text stands for no mark, and gives null. */
function draftPoints(line, draft) {
  return draft.typed === "" ? null : pointsOf(line, draft.typed);
}

function lacksReason(line, draft) {
  const points = draftPoints(line, draft);
  return !Number.isNaN(points) && overrules(line, points) && !draft.reason.trim();
}

/** Why a draft cannot be saved as it is, or "" if it can. */
function faultOf(line, draft) {
  if (draft.conflict) {
    return `${draft.conflict} Give your points again to save them, or press Backspace.`;
  }
  if (Number.isNaN(draftPoints(line, draft))) {
    const span = `${pointsText(line.lowest)} to ${pointsText(line.best)}`;
    return `This line takes ${span}, not ${draft.typed}.`;
  }
  if (lacksReason(line, draft)) return `Overruling the ${line.machine.by} needs a reason.`;
  if (draft.typed === "" && draft.reason.trim()) return "This reason needs its points.";
  return "";
}
