// Reads a job from speed_javascript.py, and prints each function's seconds per record.
import assert from "node:assert";
import { readFileSync } from "node:fs";
import { ZenEngine } from "@gorules/zen-engine";

const { source, graph, records, label } = JSON.parse(readFileSync(0, "utf8"));
const { decide, explain } = await import(`data:text/javascript;base64,${Buffer.from(source).toString("base64")}`);
const engine = new ZenEngine();
const peer = engine.createDecision(graph);
for (const record of records) assert.equal(decide(record).label, (await peer.evaluate(record)).result[label]);

async function measureSeconds(run, roundCount) {
  let best = Infinity;
  for (let round = 0; round < roundCount; round++) {
    const start = performance.now();
    globalThis.results = await run(); // Retained, so that the compiler removes no work.
    best = Math.min(best, performance.now() - start);
  }
  return best / 1000 / records.length;
}

async function evaluateInTurn() {
  for (const record of records) await peer.evaluate(record);
}

const evaluateAtOnce = () => Promise.all(records.map((record) => peer.evaluate(record)));
console.log(
  JSON.stringify({
    decide: await measureSeconds(() => records.map(decide), 1000),
    explain: await measureSeconds(() => records.map(explain), 10),
    peer: Math.min(await measureSeconds(evaluateInTurn, 10), await measureSeconds(evaluateAtOnce, 10)),
  }),
);
engine.dispose();
