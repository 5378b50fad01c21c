import { h, icon, iconButton, patch } from "../dom.js";
import { sentence } from "../format.js";
import { showAbout } from "./about.js";

/** @import { Live } from "../api.js" */
/** @import { Child } from "../dom.js" */
/** @import { Answer, Widget } from "../types.js" */
/** @import { View } from "../view.js" */

/** What stands in for content. @param {string} title @param {string} [hint] @param {string} [tone] */
export const state = (title, hint = "", tone = "") => h("div", { class: `state ${tone}`, "data-key": "state" }, h("b", {}, title), hint);

/** @param {Answer<unknown>} answer */
export function problem({ error, waiting }) {
  if (waiting) return state("Getting ready", "This fills in when the first load is done.");
  return state(sentence(error?.cause ?? ""), sentence(error?.fix ?? ""), "bad");
}

/** When an update fails, the last figures stay, faded. @param {HTMLElement} element */
export const hasFigures = (element) => element.dataset.state === "ready" || element.dataset.state === "stale";

/** A titled box whose data-state is loading, waiting, empty, error, ready or stale. */
export class Card {
  /** What to say when there is nothing to show. */
  empty = ["No rows here", "Try a longer range, or fewer filters."];
  /** A download is not cut to the rows that fit on the card, but only to this many, if set. */
  downloadLimit = 0;
  body = h("div", { class: "body" }, h("div", { class: "skeleton", "data-key": "skeleton" }));
  /** @type {HTMLAnchorElement | undefined} */
  #download;
  #sql = "";
  #trouble = h("p", { class: "bad" });

  /** @param {Widget} widget @param {string} title Used if the widget has none. @param {string} subtitle */
  constructor(widget, title, subtitle) {
    this.title = widget.title || title;
    this.header = h("header", {}, h("div", {}, h("h2", {}, this.title), h("p", {}, subtitle), this.#trouble));
    this.element = h("section", {
      class: "card", style: `--width: ${widget.width || 12}`, "aria-label": this.title, "data-type": widget.type, "data-state": "loading",
    }, this.header, this.body);
  }

  /** Adds the buttons that download the figures and explain them. @param {View} view @param {string[]} measures */
  withActions(view, measures) {
    this.element.classList.toggle("measured", measures.length > 0);
    this.#download = h("a", { class: "icon-button", "data-action": "download", title: "Download as CSV", "aria-label": `Download ${this.title} as CSV` }, icon("download"));
    this.header.append(this.#download, iconButton("about", `Definition and SQL of ${this.title}`, () => showAbout(view, this.title, measures, this.#sql)));
    return this;
  }

  /**
   * Keeps the card up to date with a question's answer.
   * @param {Live} live
   * @param {string} path
   * @param {(data: any) => Child | Child[]} render Returns null for the empty state.
   * @returns {(path: string) => void} Changes the question.
   */
  watch(live, path, render) {
    const change = live.watch((answer) => this.show(answer, render), "");
    const ask = (/** @type {string} */ next) => {
      if (this.#download) this.#download.href = `api/${next.replace(/&limit=\d+/, this.downloadLimit ? `&limit=${this.downloadLimit}` : "")}&format=csv`;
      change(next);
    };
    ask(path);
    return ask;
  }

  /** @template T @param {Answer<T>} answer @param {(data: T) => Child | Child[]} render */
  show(answer, render) {
    const isStale = answer.error && hasFigures(this.element);
    this.#trouble.textContent = isStale ? `Not up to date: ${answer.error?.cause}` : "";
    if (isStale) {
      this.element.dataset.state = "stale";
      return;
    }
    const content = answer.data === undefined ? problem(answer) : render(answer.data);
    this.#sql = /** @type {{sql?: string} | undefined} */ (answer.data)?.sql ?? "";
    this.element.dataset.state = answer.waiting ? "waiting" : answer.error ? "error" : content ? "ready" : "empty";
    patch(this.body, content || state(this.empty[0], this.empty[1]));
  }
}
