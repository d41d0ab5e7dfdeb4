// rulewright export examples/loans.rules --to javascript -o loans.mjs
// node examples/exporting/to_javascript.mjs loans.mjs
import { pathToFileURL } from "node:url";

const { decide } = await import(pathToFileURL(process.argv[2]));
const { label, confidence, rules } = decide({
  age: 41,
  income: 72000,
  owns_house: true,
  opened: "2021-06-30",
  "Credit Rating": "good",
  purpose: "car",
});
console.log(label, confidence, ...rules);
