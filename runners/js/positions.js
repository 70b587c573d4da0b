// Finds the way back from a position in a compiled cell to its source.

/** @param {string} unit */
const isLineBreak = (unit) => unit === "\n" || unit === "\r" || unit === "\u2028" || unit === "\u2029";

/** The offset at which each line starts. @param {string} source */
function lineStarts(source) {
  const starts = [0];
  for (let at = 0; at < source.length; at++) {
    if (source[at] === "\r" && source[at + 1] === "\n") at++;
    if (isLineBreak(source[at])) starts[starts.length] = at + 1;
  }
  return starts;
}

/**
 * The column in the source of a column in the edited line that starts at `start`. Inserted text maps to its place.
 * `shifts` holds the offset and the length of each insertion.
 * @param {number[]} shifts @param {number} start @param {number} column
 */
function sourceColumn(shifts, start, column) {
  let [low, high] = [0, shifts.length / 2];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (shifts[2 * middle] < start) low = middle + 1;
    else high = middle;
  }
  let offset = start + column - 1;
  for (let index = 2 * low; shifts[index] < offset; index += 2) {
    offset = Math.max(shifts[index], offset - shifts[index + 1]);
  }
  return offset - start + 1;
}

module.exports = { lineStarts, sourceColumn };
