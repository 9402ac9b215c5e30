// Formats quantities as base/units.cpp does.

const TIME_UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];
// The least numbers that are shown as 1, 10 and 100, once they are rounded.
const ROUNDS_TO_ONE = 0.9995;
const ROUNDS_TO_TEN = 9.95;
const ROUNDS_TO_HUNDRED = 99.95;
const BYTE_UNITS = [
  [2 ** 40, "TiB"],
  [2 ** 30, "GiB"],
  [2 ** 20, "MiB"],
  [2 ** 10, "KiB"],
  [1, "B"],
];

/** Returns the divisor and the suffix that suit values of this size. */
export function scaleFor(size, unit) {
  if (unit === "percent") return [0.01, "%"];
  const units = { time: TIME_UNITS, change: TIME_UNITS, bytes: BYTE_UNITS }[unit];
  if (!units) return [1, ""];
  const [divisor, name] = units.find(([each]) => size >= each * ROUNDS_TO_ONE) ?? units.at(-1);
  return [divisor, ` ${name}`];
}

export function format(value, unit) {
  if (value === 0) return unit === "percent" ? "0%" : "0";
  const [divisor, suffix] = scaleFor(Math.abs(value), unit);
  const scaled = value / divisor;
  const size = Math.abs(scaled);
  let digits = size >= ROUNDS_TO_HUNDRED ? scaled.toFixed(0) : scaled.toPrecision(3);
  if (unit === "percent") digits = scaled.toFixed(size >= ROUNDS_TO_TEN ? 0 : 1);
  if ((unit !== "time" && unit !== "change") || divisor === 1) digits = String(Number(digits));
  return (unit === "change" && value > 0 ? "+" : "") + digits + suffix;
}
