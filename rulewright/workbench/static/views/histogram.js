// Charts of counts by class. In each list of counts, the last is for rows without a class.
import { formatNumber } from "../format.js";
import { html, nothing, svg } from "../lit.js";

const SIZE = 100; // Of the SVG's view box, in both directions.
const BAR_GAP = 0.12; // As a fraction of a bin's width.

export const sumCounts = (counts) => counts.reduce((total, count) => total + count, 0);

const getClassName = (counts, index) =>
  index < counts.length - 1 ? `class-${index}` : "class-none";

/** The bar of a whole number n spans n to n + 1, so `> n` and `<= n` cut at its right edge. */
export const getCutOffset = ({ operator }, { unit }) => ([">", "<="].includes(operator) ? unit : 0);

export function renderLegend({ title, names }) {
  if (!names.length) return nothing;
  return html`<p class="legend">
    ${title}
    ${names.map((name, index) => html`<span><i class="swatch class-${index}"></i>${name}</span>`)}
  </p>`;
}

/** `bounds` are the limits to mark; `term` is the membership curve to emphasize. */
export function renderHistogram({ counts, axis, curves }, { bounds = [], term = null }) {
  const scale = (position) => (SIZE * (position - axis.start)) / (axis.stop - axis.start);
  const maxTotal = Math.max(1, ...counts.map(sumCounts));
  return html`<svg viewBox="0 0 ${SIZE} ${SIZE}" preserveAspectRatio="none" aria-hidden="true">
      ${counts.map((bin, index) => renderBin(bin, index, SIZE / counts.length, maxTotal))}
      ${bounds.map((bound) => renderExcludedSide(bound.side, scale(bound.position + getCutOffset(bound, axis))))}
      ${curves.map((curve) => renderCurve(curve, curve.term === term))}
    </svg>
    <div class="ticks" aria-hidden="true">
      ${axis.ticks.map(
        ({ position, text }) =>
          html`<span .style=${`left: ${scale(position + axis.unit / 2)}%`}>${text}</span>`,
      )}
    </div>`;
}

function renderBin(counts, binIndex, width, maxTotal) {
  return counts.map((count, index) => {
    const top = sumCounts(counts.slice(0, index + 1));
    return svg`<rect class=${getClassName(counts, index)}
      x=${(binIndex + BAR_GAP / 2) * width} width=${(1 - BAR_GAP) * width}
      y=${SIZE * (1 - top / maxTotal)} height=${(SIZE * count) / maxTotal} />`;
  });
}

function renderExcludedSide(side, position) {
  const x = Math.min(SIZE, Math.max(0, position));
  const [start, width] = side === "low" ? [0, x] : [x, SIZE - x];
  return svg`<rect class="excluded" x=${start} width=${width} height=${SIZE} />
    <line class="limit" x1=${x} x2=${x} y2=${SIZE} />`;
}

function renderCurve({ degrees }, isActive) {
  const points = degrees.map(
    (degree, index) => `${(SIZE * index) / (degrees.length - 1)},${SIZE * (1 - degree)}`,
  );
  return svg`<polyline class=${isActive ? "active" : ""} points=${points.join(" ")} />`;
}

export function renderStackedBar(counts, maxTotal) {
  return html`<span class="stack">
    <span>
      ${counts.map(
        (count, index) =>
          html`<i
            class=${getClassName(counts, index)}
            .style=${`width: ${(100 * count) / maxTotal}%`}
          ></i>`,
      )}
    </span>
    <small>${formatNumber(sumCounts(counts))}</small>
  </span>`;
}
