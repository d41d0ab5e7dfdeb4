// Numbers and messages as the page shows them.

export const formatNumber = (number) => number.toLocaleString("en");

export function formatCount(count, singular, plural = `${singular}s`) {
  return `${formatNumber(count)} ${count === 1 ? singular : plural}`;
}

export function formatPercent(fraction) {
  return fraction > 0 && fraction < 0.001 ? "<0.1%" : `${(100 * fraction).toFixed(1)}%`;
}

export const capitalize = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** The library's messages are written for a terminal, and quote with backticks. */
export function formatSentence(text) {
  const sentence = text && capitalize(text) + (/[.?!]$/.test(text) ? "" : ".");
  return sentence.replaceAll(/`([^`]*)`/g, "“$1”");
}

export const formatError = ({ message, hint }) =>
  `${formatSentence(message)} ${formatSentence(hint ?? "")}`.trim();
