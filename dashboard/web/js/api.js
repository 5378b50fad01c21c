/** @import { Answer } from "./types.js" */

const RETRY_MS = 1000;
// The server sends something every 5 s.
const SILENCE_MS = 15_000;

/** @typedef {{started: string, delay_seconds: number}} Heartbeat The delay is how long updates wait behind those of other pages. */
/** @typedef {Record<string, string | number | string[] | undefined>} Parameters */

/**
 * Spells a question as the path under api/ that answers it.
 * @param {string} endpoint
 * @param {Parameters} parameters
 */
export function question(endpoint, parameters = {}) {
  return `${endpoint}?${searchOf(parameters)}`;
}

/** @param {Parameters} parameters */
export function searchOf(parameters) {
  return new URLSearchParams(Object.entries(parameters).flatMap(([name, value]) => [value ?? []].flat().map((one) => [name, String(one)])));
}

// A page opened as https://name:password@host/ may not fetch a URL that repeats those credentials.
/** @param {string} path */
const address = (path) => new URL(`api/${path}`, location.origin + location.pathname);

/**
 * Asks once. It never throws.
 * @param {string} path
 * @param {RequestInit} [options]
 * @returns {Promise<Answer<any>>}
 */
export async function ask(path, options) {
  try {
    const response = await fetch(address(path), options);
    const body = await response.json();
    return response.ok ? { data: body } : body;
  } catch {
    return { error: { cause: "waltide does not answer", fix: "check that it is running" } };
  }
}

/** One connection on which the server pushes a new answer to any watched question whenever it changes. */
export class Live {
  /** @type {Set<{path: string, listener: (answer: Answer<any>) => void}>} */
  #watches = new Set();
  #connection = new AbortController();
  #timer = 0;
  #onContact;

  /** @param {(heartbeat: Heartbeat | null) => void} onContact Gets null when contact is lost. */
  constructor(onContact) {
    this.#onContact = onContact;
    // A hidden tab costs the server nothing, and leaves the browser's few connections to the others.
    document.addEventListener("visibilitychange", () => this.#reconnect(0));
  }

  /**
   * @param {(answer: Answer<any>) => void} listener
   * @param {string} path May be empty until the question is known.
   * @returns {(path: string) => void} Changes the question.
   */
  watch(listener, path) {
    const watch = { path, listener };
    this.#watches.add(watch);
    this.#reconnect(0);
    return (next) => {
      if (next === watch.path) return;
      watch.path = next;
      this.#reconnect(0);
    };
  }

  clear() {
    this.#watches.clear();
    this.#reconnect(0);
  }

  /** @param {number} delay */
  #reconnect(delay) {
    this.#connection.abort();
    clearTimeout(this.#timer);
    if (!document.hidden) this.#timer = setTimeout(() => this.#listen(), delay);
  }

  async #listen() {
    const { signal } = (this.#connection = new AbortController());
    const paths = [...new Set([...this.#watches].map((watch) => watch.path))].filter(Boolean);
    const lost = () => {
      if (signal.aborted) return;
      this.#onContact(null);
      this.#reconnect(RETRY_MS);
    };
    this.#timer = setTimeout(lost, SILENCE_MS);
    for await (const event of events(paths, signal)) {
      if (signal.aborted) return;
      clearTimeout(this.#timer);
      this.#timer = setTimeout(lost, SILENCE_MS);
      if (event.started) this.#onContact(event);
      for (const watch of [...this.#watches]) {
        if (watch.path === paths[event.index]) queueMicrotask(() => watch.listener(event.answer));
      }
    }
    lost();
  }
}

/**
 * Yields the stream's events until it ends or breaks. EventSource would put the questions in the URL, too long for some proxies.
 * @param {string[]} paths
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Heartbeat & {index: number, answer: Answer<any>}>}
 */
async function* events(paths, signal) {
  try {
    const response = await fetch(address("stream"), { method: "POST", body: searchOf({ watch: paths }), signal });
    if (!response.ok || !response.body) return;
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const messages = (rest + chunk.value).split("\n\n");
      rest = messages.pop() ?? "";
      for (const message of messages) yield JSON.parse(message.slice("data: ".length));
    }
  } catch {
    // The caller treats every end alike.
  }
}
