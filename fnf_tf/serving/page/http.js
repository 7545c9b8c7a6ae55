// Requests to the page's own server, with a timeout.
const BASE_TIMEOUT_MS = 30_000;
const MAX_TIMEOUT_FACTOR = 8;
const MAX_QUEUE_RETRIES = 5;
const CODES_BY_STATUS = { 403: "forbidden", 404: "unreachable", 413: "proxy_limit", 429: "busy" };
const TRANSIENT_CODES = ["unreachable", "timeout", "busy", "failed"];

// Doubled by each timeout, so that a retry can succeed on a slow server.
let timeoutFactor = 1;

// `code` is a key of errors.en.js, and `status` is that of the HTTP response, if there was one.
export class PageError extends Error {
  constructor(code, parameters = {}, status = null) {
    super(code);
    Object.assign(this, { code, parameters, status });
  }
}

export const isTransient = (error) => TRANSIENT_CODES.includes(error.code ?? "failed");

async function parseError(response) {
  const { code, parameters } = await response.json().catch(() => ({}));
  const statusCode = CODES_BY_STATUS[response.status] ?? (response.status > 500 ? "unreachable" : "failed");
  return new PageError(code || statusCode, parameters, response.status);
}

async function fetchWhenQueueHasRoom(path, options) {
  for (let attempt = 1; ; attempt++) {
    const response = await fetch(path, options);
    if (response.ok) return response;
    if (response.status !== 429 || attempt > MAX_QUEUE_RETRIES) throw await parseError(response);
    await new Promise((resolve) => setTimeout(resolve, 500 * attempt));
  }
}

// Resolves to the response's body, as `format`: "json" or "blob". The timeout also covers reading it.
export async function sendRequest(path, { body, signal, extraTimeoutMs = 0, format = "json" }) {
  signal?.throwIfAborted();
  const controller = new AbortController();
  const abort = () => controller.abort();
  const timer = setTimeout(abort, timeoutFactor * (BASE_TIMEOUT_MS + extraTimeoutMs));
  signal?.addEventListener("abort", abort);
  try {
    const response = await fetchWhenQueueHasRoom(path, {
      method: body ? "POST" : "GET",
      body,
      signal: controller.signal,
    });
    return await response[format]();
  } catch (error) {
    if (error instanceof PageError || signal?.aborted) throw error;
    if (!controller.signal.aborted) throw new PageError("unreachable");
    timeoutFactor = Math.min(2 * timeoutFactor, MAX_TIMEOUT_FACTOR);
    throw new PageError("timeout");
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}
