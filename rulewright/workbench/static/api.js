// Calls to the server. The access token is the fragment of the page's URL.

export class ApiError extends Error {
  constructor({ code, message, hint }) {
    super(message);
    Object.assign(this, { code, hint });
  }
}

const OFFLINE = {
  code: "offline",
  message: "The workbench is not answering.",
  hint: "Run `rulewright edit` again: it restores the changes that you made before it stopped.",
};
const INTERNAL = {
  code: "internal",
  message: "Something went wrong in the workbench.",
  hint: "Your rules are unchanged. The terminal has the details.",
};

/** Resolves to the response body, or rejects with an `ApiError`. */
export async function callApi(endpoint, payload = {}) {
  const response = await fetch(`api/${endpoint}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${location.hash.slice(1)}` },
    body: JSON.stringify(payload),
  }).catch(() => Promise.reject(new ApiError(OFFLINE)));
  const body = await response.json().catch(() => ({ error: INTERNAL }));
  if (body.error) throw new ApiError(body.error);
  return body;
}
