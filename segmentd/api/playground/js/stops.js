// The positions of a slider. Bounds such as 1 to 1,000,000 need round numbers on a log scale.

const ROUND = [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9];
const REACH = 100; // How far from the default a slider goes, as a factor. Typing goes further.
const MAX_EVEN_STOPS = 64;

/** `range` is a JSON Schema of a number. */
export function stopsFor(range, usual) {
  const whole = range.type === "integer";
  const low = range.minimum ?? range.exclusiveMinimum ?? 0;
  const high = range.maximum ?? range.exclusiveMaximum ?? Infinity;
  const step = whole ? 1 : 0.02;
  const isEven = (high - low) / step <= MAX_EVEN_STOPS && (whole || !(usual > 0 && usual < 0.1));
  const stops = isEven
    ? even(low, high, step)
    : round(usual > 0 ? [usual / REACH, usual * REACH] : [0.1, 10_000]);
  if (low === 0) stops.push(0);
  const allowed = (value) =>
    value >= low &&
    value <= high &&
    value !== range.exclusiveMinimum &&
    value !== range.exclusiveMaximum;
  const usable = [...stops, usual].filter((value) =>
    (whole ? Number.isInteger : Number.isFinite)(value),
  );
  return [...new Set(usable.filter(allowed))].sort((a, b) => a - b);
}

const tidy = (value) => Number(value.toPrecision(10));

const even = (low, high, step) =>
  Array.from({ length: Math.round((high - low) / step) + 1 }, (_, index) =>
    tidy(low + index * step),
  );

function round([from, to]) {
  const stops = [];
  for (let power = Math.floor(Math.log10(from)); 10 ** power <= to; power++) {
    stops.push(...ROUND.map((digits) => tidy(digits * 10 ** power)));
  }
  return stops.filter((value) => value >= from && value <= to);
}

export function nearest(stops, value) {
  const gaps = stops.map((stop) => Math.abs(stop - value));
  return gaps.indexOf(Math.min(...gaps));
}
