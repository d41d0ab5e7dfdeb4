// Read-only requests that views make while rendering. Each endpoint has one request in flight.
import { callApi } from "./api.js";
import { state, updateState } from "./store.js";

const entries = new Map();

/**
 * Returns `{data, error, isLoading}`, and fetches again if `payload` or the revision changed.
 * Until then, the previous result is returned if it has the same `subject`, which avoids flicker.
 */
export function useQuery(endpoint, payload = {}, subject = JSON.stringify(payload)) {
  const entry = entries.get(endpoint) ?? {};
  entries.set(endpoint, entry);
  const key = JSON.stringify([payload, subject, state.session.revision]);
  if (entry.key !== key && !entry.isInFlight && !state.pendingCount) {
    entry.isInFlight = true;
    callApi(endpoint, payload)
      .then(
        (data) => ({ data }),
        (error) => ({ error }),
      )
      .then((result) => {
        entries.set(endpoint, { key, subject, result });
        updateState();
      });
  }
  return { ...(entry.subject === subject && entry.result), isLoading: entry.key !== key };
}

export function invalidateQuery(endpoint) {
  entries.delete(endpoint);
}
