const UNSEEN = -1;
const MISSING = -2;
const MS_PER_DAY = 86400000;
const SECONDS_PER_DAY = 86400;
const EPOCH_ORDINAL = 719163; // The ordinal of 1970-01-01.

// The runtime's whitespace. Unlike `\s`, it has U+001C to U+001F and U+0085, and lacks U+FEFF.
const WHITESPACE = /[\p{White_Space}\x1c-\x1f]+/gu;
const isWhitespace = (character) => character.search(WHITESPACE) === 0;

function trimText(text) {
  let [start, end] = [0, text.length];
  while (start < end && isWhitespace(text[start])) start++;
  while (start < end && isWhitespace(text[end - 1])) end--;
  return text.slice(start, end);
}

// The round trip through upper case folds a sharp s to "ss".
const normalizeText = (value) =>
  String(value).replace(WHITESPACE, " ").replace(/^ | $/g, "").toLowerCase().toUpperCase().toLowerCase().normalize();

const isNullOrNaN = (value) => value === null || value === undefined || Number.isNaN(value);

function throwInvalid(name, expected, value) {
  const actual = Array.isArray(value) ? "an array" : JSON.stringify(String(value));
  throw new TypeError(`invalid ${JSON.stringify(name)}: expected ${expected}, got ${actual}`);
}

/** Whether `record[name]` is absent, or may be inherited, as `constructor` is. */
const needsLookup = (value) => value === undefined || typeof value === "function" || value === Object.prototype;

/** Looks up each name by exact key, as a path such as `loan.amount`, or by its normalized form. */
function getRawValues(record, names) {
  return names.map((name) => {
    if (Object.hasOwn(record, name)) return record[name];
    const getField = (parent, key) => (parent === null ? null : parent && Object.hasOwn(parent, key) ? parent[key] : undefined);
    const field = name.split(".").reduce(getField, record);
    if (field !== undefined) return field;
    const unusedKeys = Object.keys(record).filter((key) => !names.includes(key));
    const keys = unusedKeys.filter((key) => normalizeText(key) === normalizeText(name));
    if (keys.length === 1) return record[keys[0]];
    throw new TypeError(`expected one record key for ${JSON.stringify(name)}, got ${keys.length}`);
  });
}

function normalizeUnit(unit) {
  const text = normalizeText(unit).replaceAll(",", ".").replace(/\.$/, "");
  return UNIT_SYNONYMS.get(text) ?? (text.length > 2 ? text.replace(/s$/, "") : text);
}

/** Parses a value to a number (NaN if invalid) and its normalized unit. */
function parseQuantity(value, decimal = ".") {
  if (["number", "boolean", "bigint"].includes(typeof value)) return [Number(value), ""];
  if (typeof value !== "string") return [NaN, ""];
  let text = normalizeText(value).replaceAll("\u2212", "-").replaceAll("\u2019", "'");
  if (decimal === ",") text = text.replace(/[.,]/g, (mark) => (mark === "." ? "," : "."));
  if (NUMERAL.test(text)) return [Number(text.replace(/inf.*/, "Infinity")), ""];
  const match = AMOUNT.exec(text.replace(/^\((.*)\)$/, "-$1"));
  if (!match) return [NaN, ""];
  const [, outerSign, prefix, innerSign, digits, suffix] = match;
  if (prefix && suffix && normalizeUnit(prefix) !== normalizeUnit(suffix)) return [NaN, ""];
  const ungrouped = GROUPED.test(digits) ? digits.replace(/[,' ]/g, "") : digits;
  const numeral = outerSign + innerSign + ungrouped;
  return [NUMERAL.test(numeral) ? Number(numeral) : NaN, normalizeUnit(suffix ?? prefix ?? "")];
}

function parseNumber(value, decimal) {
  const [number, unit] = parseQuantity(value, decimal);
  return !unit || SYMBOL.test(unit) ? number : NaN;
}

/** The ordinal of a Date in UTC, or of a date as text; NaN if it is invalid or ambiguous. */
function parseDateOrdinal(value, order) {
  if (value instanceof Date) return Math.floor(value.getTime() / MS_PER_DAY) + EPOCH_ORDINAL;
  const text = normalizeText(value);
  const weekDate = /^(\d{4})(-?)w(\d\d)(?:\2([1-7]))?([t ]\d\d[\d:.,]*(z|[-+][\d:]+)?)?$/.exec(text);
  if (weekDate) return weekDateToOrdinal(weekDate[1], weekDate[3], weekDate[4] ?? 1);
  const iso = /^(?<year>\d{4})(-?)(?<month>\d\d)\2(?<day>\d\d)([t ]\d\d[\d:.,]*(z|[-+][\d:]+)?)?$/.exec(text);
  const { year, month, day, first, second } = (iso ?? DATE_PATTERNS.find((pattern) => pattern.test(text))?.exec(text))?.groups ?? {};
  if (!year) return NaN;
  if (day) return order === "month-first" && /^\d\d?\. ?\d/.test(text) ? toOrdinal(year, day, month) : toOrdinal(year, month, day);
  const [dayFirst, monthFirst] = [toOrdinal(year, second, first), toOrdinal(year, first, second)];
  if (order) return order === "day-first" ? dayFirst : monthFirst;
  return dayFirst && monthFirst && dayFirst !== monthFirst ? NaN : dayFirst || monthFirst;
}

/** An ISO week belongs to the year of its Thursday. Ordinal 1 is a Monday. */
function weekDateToOrdinal(year, week, weekday) {
  const january4 = toOrdinal(year, "1", "4");
  const thursday = january4 - ((january4 - 1) % 7) + 7 * (week - 1) + 3;
  return thursday && formatDate(thursday).startsWith(year) ? thursday + (weekday - 4) : NaN;
}

/** `month` is a numeral, or the start of a month's name. */
function toOrdinal(year, month, day) {
  const century = year.length === 4 ? "" : year >= "69" ? "19" : "20";
  const monthNumber = String(MONTHS.findIndex((name) => name.startsWith(month)) + 1 || month);
  const isoDate = `${century}${year}-${monthNumber.padStart(2, "0")}-${day.padStart(2, "0")}`;
  const parsed = new Date(isoDate); // Date accepts 30 February, and the year 0.
  return year !== "0000" && parsed.toJSON()?.startsWith(isoDate) ? parseDateOrdinal(parsed) : NaN;
}

const isMissingText = (value, missingTexts) =>
  typeof value !== "object" && (MISSING_TEXTS.has(normalizeText(value)) || missingTexts.includes(normalizeText(value)));

function createNumberReader({ missingTexts, missingNumbers, unit, decimal, percent }) {
  const acceptsUnit = (valueUnit) =>
    unit ? valueUnit === unit : SYMBOL.test(valueUnit) && (valueUnit !== "%" || percent !== "reject");
  return (name, value) => {
    if (typeof value === "number") return missingNumbers.includes(value) ? NaN : value;
    if (isNullOrNaN(value) || isMissingText(value, missingTexts)) return NaN;
    let [number, valueUnit] = parseQuantity(value, decimal);
    if (Number.isNaN(number)) [number, valueUnit] = parseQuantity(value);
    if (missingNumbers.includes(Number.isNaN(number) ? parseNumber(value, ",") : number)) return NaN;
    if (!Number.isNaN(number) && (!valueUnit || acceptsUnit(valueUnit))) return number;
    const tokens = normalizeText(value).split(" ");
    if (normalizeUnit(tokens.pop()) === unit && MISSING_TEXTS.has(tokens.join(" "))) return NaN;
    return throwInvalid(name, unit ? `a number in "${unit}"` : "a number", value);
  };
}

function createDateReader({ missingTexts, missingNumbers, order }) {
  return (name, value) => {
    if (isNullOrNaN(value) || isMissingText(value, missingTexts)) return NaN;
    const day = parseDateOrdinal(value, order);
    if (Number.isNaN(day)) throwInvalid(name, "a date like 2024-01-31", value);
    return missingNumbers.includes(day) ? NaN : day;
  };
}

/** Normalizes `value`, and rewrites the ISO 8601 time in 20240301T0930 with colons. */
const expandClock = (value) =>
  normalizeText(value).replace(
    /^([\dw-]{8,10}[t ]\d\d)(?:(\d\d)(\d\d(?:[.,]\d+)?)?)?(?=[-+z]|$)/,
    (_, start, minute = "00", second = "00") => `${start}:${minute}:${second}`,
  );

/** The seconds since midnight of a Date in UTC, or of text that ends in a time; NaN if invalid. */
function parseClock(value) {
  const text = expandClock(value instanceof Date ? value.toJSON() : value);
  const match = /(?:^|[t ])(\d\d?):([0-5]\d)(?::([0-5]\d)(?:[.,](\d+))?)? ?(?:([ap])\.?m\.?|z|utc|[-+][\d:]+)?$/.exec(text);
  if (!match || Number(match[1]) > (match[5] ? 12 : 23)) return NaN;
  const [, hour, minute, second = "0", fraction = "", meridiem] = match;
  const hours = meridiem ? (Number(hour) % 12) + (meridiem === "p" ? 12 : 0) : Number(hour);
  return hours * 3600 + Number(minute) * 60 + Number(second) + Number(`0.${fraction.slice(0, 6)}`);
}

/** Reads a time of day, or with `hasDate` a timestamp, as seconds. A time zone is ignored. */
function createTimeReader({ missingTexts, missingNumbers, order, hasDate }) {
  return (name, value) => {
    if (isNullOrNaN(value) || isMissingText(value, missingTexts)) return NaN;
    const isDate = value instanceof Date;
    const text = expandClock(value);
    const dateText = text.replace(/(^|(?<=\d)t|,? )\d\d?:.*/, "");
    const day = isDate || dateText || hasDate ? parseDateOrdinal(isDate ? value : dateText, order) : 0;
    const seconds = hasDate && !isDate && !text.includes(":") ? 0 : parseClock(value);
    if (Number.isNaN(day + seconds)) {
      throwInvalid(name, hasDate ? "a datetime like 2024-01-31T09:30" : "a time like 09:30", value);
    }
    if (!hasDate) return seconds;
    return missingNumbers.includes(day) ? NaN : day * SECONDS_PER_DAY + seconds;
  };
}

/** Reads trimmed text, which is "" if missing. */
function createTextReader({ missingTexts, missingNumbers }) {
  return (name, value) => {
    if (isNullOrNaN(value)) return "";
    if (typeof value === "object") throwInvalid(name, "text", value);
    const isMissing = missingTexts.includes(normalizeText(value)) || missingNumbers.includes(parseNumber(value));
    return isMissing ? "" : trimText(String(value));
  };
}

function restrictRange(read, low, high, expected) {
  return (name, value) => {
    const number = read(name, value);
    return number < low || number > high ? throwInvalid(name, expected, value) : number;
  };
}

const formatDate = (ordinal) => new Date((ordinal - EPOCH_ORDINAL) * MS_PER_DAY).toJSON().slice(0, 10);

function formatTime(seconds) {
  const microseconds = Math.min(Math.round(seconds * 1e6), SECONDS_PER_DAY * 1e6 - 1);
  const clock = new Date(Math.floor(microseconds / 1000)).toJSON().slice(11, 19);
  return microseconds % 1e6 ? `${clock}.${String(microseconds % 1e6).padStart(6, "0")}` : clock;
}

// A timestamp is exact to about 10 microseconds, so it is rounded to 100.
const formatDatetime = (seconds) =>
  `${formatDate(Math.floor(seconds / SECONDS_PER_DAY))}T${formatTime(Math.round((seconds % SECONDS_PER_DAY) * 1e4) / 1e4)}`;

const selectFired = (pairs) => pairs.filter(([, fired]) => fired).map(([value]) => value);

/** `suffixes` has the ending for no selected name, for one, and for several. */
function formatNote(prefix, suffixes, pairs) {
  const names = selectFired(pairs);
  const listed = names.length > 1 ? `${names.slice(0, -1).join(", ")} and ${names.at(-1)}` : names.join("");
  return prefix + listed + suffixes[Math.min(names.length, 2)];
}

/** Encodes a value as the index of a declared value, or as MISSING or UNSEEN. */
function createCategoryReader({ values, tokens, numbers, ordinals, isBoolean }) {
  const exact = new Map(values.map((item, code) => [item, code]));
  const byToken = new Map(tokens.map(([token, code]) => [normalizeText(token), code]));
  const [byNumber, byOrdinal] = [new Map(numbers), new Map(ordinals)];
  return (name, value) => {
    if (isNullOrNaN(value) || (typeof value === "string" && !trimText(value))) return MISSING;
    if (typeof value === "object" && !(value instanceof Date)) throwInvalid(name, "a single value", value);
    const code =
      exact.get(value) ??
      byToken.get(normalizeText(value)) ??
      byNumber.get(typeof value === "boolean" ? NaN : parseNumber(value)) ??
      byOrdinal.get(parseDateOrdinal(value));
    if (code !== undefined) return code;
    if (MISSING_TEXTS.has(normalizeText(value)) || byNumber.get(parseNumber(value, ",")) === MISSING) return MISSING;
    return isBoolean ? throwInvalid(name, "true or false", value) : UNSEEN;
  };
}
