/** The decision and its reasons, as the server's `/explain` returns them. */
export function explain(record: InputRecord): Explanation;

/** A date, a time or an infinite number is text. */
export type JsonValue = string | number | boolean | null | JsonValue[];

export interface Explanation extends Omit<Decision, "unseen"> {
  reasons: Reason[];
  derivations: Derivation[];
  steps: Step[];
  text: string;
  sha256: string;
}

export interface Reason {
  block: string;
  rule: string;
  kind: "fired" | "missed" | "undecided" | "conflict" | "default";
  text: string;
  code: string | null;
  weight: number | null;
  conditions: ConditionResult[];
}

export interface ConditionResult {
  condition: string;
  values: Record<string, JsonValue>;
  degree: number;
  threshold: JsonValue;
  margin: number | string | null;
  text: string;
  parts?: ConditionResult[];
}

export interface Derivation {
  name: string;
  value: JsonValue;
  expression: string;
  values: Record<string, JsonValue>;
  text: string;
}

export interface Step {
  block: string;
  by: string;
  label: JsonValue;
  results: Record<string, JsonValue>;
  confidence: number | null;
  probabilities: Record<string, number>;
  fired: RuleTrace[];
  undecided: RuleTrace | null;
  stale: boolean;
  nearest: RuleTrace[];
}

export interface RuleTrace {
  id: string;
  then: JsonValue | Record<string, number>;
  extra_values: JsonValue[];
  degree: number;
  share: number | null;
  confidence: number | null;
  support: number | null;
  counts: Record<string, number>;
  because: string | null;
  code: string | null;
  conditions: ConditionResult[];
  derivations: Derivation[];
}
