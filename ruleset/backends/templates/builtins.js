// The parts of Python's library that the translated code uses.
const bool = (value) => (Array.isArray(value) ? value.length > 0 : Boolean(value) || Number.isNaN(value));
const $and = (left, getRight) => (bool(left) ? getRight() : left);
const $or = (left, getRight) => (bool(left) ? left : getRight());
const $contains = (items, item) => items.includes?.(item) ?? items.has?.(item) ?? Object.hasOwn(items, item);
const abs = Math.abs;
const int = Math.trunc;
const float = (value) => Number(typeof value === "string" ? value.replace("inf", "Infinity") : value);
const isfinite = Number.isFinite;
const len = (items) => items.length;
const list = (items) => [...items];
const tuple = list;
const set = (items) => new Set(items);
const frozenset = set;
const copy = (value) => (value && typeof value === "object" ? { ...value } : value);
const all = (items) => items.every(bool);
const any = (items) => items.some(bool);
const reversed = (items) => [...items].reverse();
const enumerate = (items, start = 0) => items.map((item, index) => [index + start, item]);
const str = (value) => (typeof value === "boolean" ? capitalize_first(String(value)) : String(value));

function $flatMap(items, getItems) {
  const results = [];
  for (const item of items) for (const result of getItems(item)) results.push(result);
  return results;
}

function range(first, second, step = 1) {
  const [start, stop] = second === undefined ? [0, first] : [first, second];
  return Array.from({ length: Math.ceil((stop - start) / step) }, (_, index) => start + index * step);
}

/** Keys are numbers, booleans or arrays of them. */
function $compare(left, right) {
  if (!Array.isArray(left)) return (left > right) - (left < right);
  return left.reduce((order, item, index) => order || $compare(item, right[index]), 0);
}

function sorted(items, { key }) {
  const pairs = items.map((item) => [key(item), item]);
  return pairs.sort(([left], [right]) => $compare(left, right)).map(([, item]) => item);
}

/** The first extreme item of `(items, { key })`, or of two numbers. */
function $findExtremum(sign, first, second) {
  const [items, key] = Array.isArray(first) ? [first, second.key] : [[first, second], (item) => item];
  return items.reduce((best, item) => (sign * $compare(key(item), key(best)) > 0 ? item : best));
}
const max = (first, second) => $findExtremum(1, first, second);
const min = (first, second) => $findExtremum(-1, first, second);

/** Neumaier's compensated summation, as in Python. */
function sum(numbers) {
  let [total, error] = [0, 0];
  for (const number of numbers) {
    const next = total + number;
    error += abs(total) >= abs(number) ? total - next + number : number - next + total;
    total = next;
  }
  return isfinite(error) ? total + error : total;
}

/** Each product is split into its rounded value and its exact error (Dekker 1971). */
function sumprod(lefts, rights) {
  const split = (number, high = number * 134217729 - (number * 134217729 - number)) => [high, number - high];
  return sum(
    $flatMap(enumerate(lefts), ([index, left]) => {
      const [product, [a, b], [c, d]] = [left * rights[index], split(left), split(rights[index])];
      return [product, a * c - product + a * d + b * c + b * d || 0];
    }),
  );
}

/** The exact `abs(number) * 10 ** places`, rounded half to even. `toFixed` rounds half up. */
function $roundScaled(number, places) {
  let [mantissa, divisor] = [abs(number), 10n ** BigInt(Math.max(0, -places))];
  for (; !Number.isInteger(mantissa); mantissa *= 2 ** 32) divisor <<= 32n;
  const dividend = BigInt(mantissa) * 10n ** BigInt(Math.max(0, places));
  const [quotient, excess] = [dividend / divisor, 2n * (dividend % divisor) - divisor];
  return quotient + (excess === 0n ? quotient % 2n : BigInt(excess > 0n));
}

const round = (number, places) =>
  isfinite(number) ? Math.sign(number) * Number(`${$roundScaled(number, places)}e${-places}`) : number;

/** The significant digits, and the decimal exponent of the first. */
function $splitDigits(number, fractionDigits) {
  const [mantissa, exponent] = abs(number).toExponential(fractionDigits).split("e");
  return [mantissa.replace(".", ""), Number(exponent)];
}

/** From the exponent `limit`, the notation is scientific. */
function $formatDigits(number, [allDigits, exponent], limit) {
  const [sign, digits] = [number < 0 || Object.is(number, -0) ? "-" : "", allDigits.replace(/(?<!^)0+$/, "")];
  const placePoint = (text, index) => sign + text.slice(0, index) + (text.length > index ? "." : "") + text.slice(index);
  if (exponent < -4 || exponent >= limit) {
    return `${placePoint(digits, 1)}e${exponent < 0 ? "-" : "+"}${String(abs(exponent)).padStart(2, "0")}`;
  }
  return exponent < 0 ? placePoint("0".repeat(-exponent) + digits, 1) : placePoint(digits.padEnd(exponent + 1, "0"), exponent + 1);
}

function repr(number) {
  if (!isfinite(number)) return String(number).toLowerCase().replace("inity", "");
  const text = $formatDigits(number, $splitDigits(number), 16);
  return /[.e]/.test(text) ? text : `${text}.0`;
}

/** `specification` is ".0f", or of the form ".6g". */
function format(number, specification) {
  if (!isfinite(number)) return repr(number);
  if (specification === ".0f") return (number < 0 ? "-" : "") + $roundScaled(number, 0);
  const precision = Number(specification.slice(1, -1));
  if (precision > 17) return repr(number);
  const [shortest, exponent] = $splitDigits(number);
  const mayTie = shortest.length === precision + 1 && shortest.endsWith("5");
  if (!mayTie && precision < 15) return $formatDigits(number, $splitDigits(number, precision - 1), precision);
  const digits = String($roundScaled(number, precision - 1 - exponent));
  return $formatDigits(number, [digits, number ? exponent + digits.length - precision : 0], precision);
}

const $UNPRINTABLE = /(?! )[\p{C}\p{Z}]/gu;
const $templateParts = new Map();

function $fillTemplate(template, fields) {
  if (!$templateParts.has(template)) $templateParts.set(template, template.split(/[{}]/));
  return $templateParts.get(template).reduce((text, part, index) => text + (index % 2 ? fields[part] : part));
}

const $methods = {
  add: (items, item) => items.add(item),
  append: (items, item) => items.push(item),
  extend: (items, others) => others.forEach((item) => items.push(item)),
  format: $fillTemplate,
  get: (entries, key) => entries[key] ?? null,
  index: (items, item) => items.indexOf(item),
  isprintable: (text) => text.search($UNPRINTABLE) < 0,
  join: (separator, texts) => texts.join(separator),
  ljust: (text, width) => text.padEnd(width),
  pop: (items) => items.pop(),
  removeprefix: (text, prefix) => (text.startsWith(prefix) ? text.slice(prefix.length) : text),
  removesuffix: (text, suffix) => (text.endsWith(suffix) ? text.slice(0, -suffix.length) : text),
  replace: (text, old, replacement) => text.replace(old, replacement), // With a count of 1.
  startswith: (text, prefix) => text.startsWith(prefix),
  strip: (text) => trimText(text),
  update: (items, others) => others.forEach((item) => items.add(item)),
};

// These replace the definitions of the same names, which need more of Python's library.
const deduplicate = (texts) => [...new Set(texts)];
const capitalize_first = (text) => text.replace(/^./su, (character) => character.toUpperCase());
const format_temporal = (kind, number) => ({ date: formatDate, time: formatTime, datetime: formatDatetime })[kind](number);
const _BARE_WORD = { fullmatch: (text) => /^[\p{L}\p{Nl}\p{No}_][\p{L}\p{N}_]*(?:[-.][\p{L}\p{N}_]+)*$/u.test(text) };

function _format_string(text) {
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(text).replace($UNPRINTABLE, (character) => character.split("").map(escape).join(""));
}

function quote_value(value) {
  const characters = [...str(value)];
  return JSON.stringify(characters.length <= 80 ? str(value) : `${characters.slice(0, 77).join("")}...`);
}

function subtract_decimals(left, right) {
  if (!isfinite(left) || !isfinite(right)) return left - right;
  const [[a, aExponent], [b, bExponent]] = [left, right].map((number) => {
    const [digits, exponent] = $splitDigits(number);
    return [BigInt(Math.sign(number)) * BigInt(digits), exponent + 1 - digits.length];
  });
  const exponent = Math.min(aExponent, bExponent);
  return Number(`${a * 10n ** BigInt(aExponent - exponent) - b * 10n ** BigInt(bExponent - exponent)}e${exponent}`);
}

/** The inverse of `serialize_plan`. */
function loadPlan(text, functions) {
  const plans = [];
  const revivers = { p: (index) => (plans[index] ??= {}), f: (index) => functions[index], n: Number, d: Object.fromEntries };
  const revive = (value) => {
    if (Array.isArray(value)) return value.map(revive);
    const [tag] = value && typeof value === "object" ? Object.keys(value) : [];
    return tag ? revivers[tag](revive(value[tag])) : value;
  };
  const [schemas, rows] = revive(JSON.parse(text));
  for (const [plan, schema, ...values] of rows) schemas[schema].forEach((name, index) => (plan[name] = values[index]));
  return plans[0];
}
