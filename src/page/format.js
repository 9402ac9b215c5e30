// Quantities in words, as base/units.cpp writes them.

const TIME_UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];
const BYTE_UNITS = [
  [2 ** 40, "TiB"],
  [2 ** 30, "GiB"],
  [2 ** 20, "MiB"],
  [2 ** 10, "KiB"],
  [1, "B"],
];

/** The divisor and the suffix that suit values of this size. */
export function scaleFor(size, unit) {
  if (unit === "percent") return [0.01, "%"];
  const units = { time: TIME_UNITS, change: TIME_UNITS, bytes: BYTE_UNITS }[unit];
  if (!units) return [1, ""];
  const [divisor, name] = units.find(([each]) => size >= each * 0.9995) ?? units.at(-1);
  return [divisor, ` ${name}`];
}

export function format(value, unit) {
  if (value === 0) return unit === "percent" ? "0%" : "0";
  const [divisor, suffix] = scaleFor(Math.abs(value), unit);
  const scaled = value / divisor;
  const size = Math.abs(scaled);
  let digits = size >= 99.95 ? scaled.toFixed(0) : scaled.toPrecision(3);
  if (unit === "percent") digits = scaled.toFixed(size >= 9.95 ? 0 : 1);
  if ((unit !== "time" && unit !== "change") || divisor === 1) digits = String(Number(digits));
  return (unit === "change" && value > 0 ? "+" : "") + digits + suffix;
}
