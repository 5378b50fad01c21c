import { ask, Live, question } from "./api.js";
import { byId, h, icon, patch } from "./dom.js";
import { Filters } from "./filters.js";
import { words } from "./format.js";
import { Freshness } from "./freshness.js";
import { pageContent } from "./page.js";
import { pipelineContent } from "./pipeline.js";
import { route, startRouter } from "./route.js";
import { View } from "./view.js";
import { problem, state } from "./widgets/card.js";

/** @import { Site } from "./types.js" */
/** @typedef {{title: string, description: string, trail?: HTMLElement[], widgets: HTMLElement[]}} Content */

const PIPELINE = "pipeline";

function startTheme() {
  const root = document.documentElement;
  root.dataset.theme = localStorage.getItem("theme") ?? "";
  byId("theme").append(icon("theme"));
  byId("theme").onclick = () => {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = dark ? "light" : "dark";
    localStorage.setItem("theme", root.dataset.theme);
    dispatchEvent(new Event("themechange"));
  };
  matchMedia("(prefers-color-scheme: dark)").onchange = () => dispatchEvent(new Event("themechange"));
}

/** @param {Site} site */
function start(site) {
  const freshness = new Freshness();
  const live = new Live((heartbeat) => {
    // Another process may have another config.
    if (heartbeat && heartbeat.started !== site.started) location.reload();
    freshness.contact(heartbeat !== null, heartbeat?.delay_seconds ?? 0);
  });
  const filters = new Filters();
  const heading = h("div");
  const widgets = h("div", { class: "widgets" });
  byId("main").replaceChildren(h("div", { class: "heading" }, heading, filters.element), widgets);
  const tabs = [...site.pages, { name: PIPELINE, title: "Pipeline" }];

  startRouter(() => {
    const name = route().get("page") ?? tabs[0].name;
    const page = site.pages.find((page) => page.name === name);
    live.clear();
    const view = page && new View(site, page, live);
    freshness.about(view?.rollup);
    live.watch((answer) => freshness.report(answer.data), "status?");
    filters.show(view);

    const content = view ? pageContent(view) : name === PIPELINE ? pipelineContent(site, live) : missing(name);
    const title = `${content.title} · waltide`;
    if (document.title !== title) scrollTo(0, 0);
    document.title = title;
    patch(byId("pages"), tabs.map((tab) =>
      h("a", { href: question("", { page: tab.name }), "aria-current": tab.name === name && "page" }, tab.title || words(tab.name))));
    patch(heading,
      content.trail && h("nav", { class: "trail", "aria-label": "Wider views" }, content.trail),
      h("h1", {}, content.title), h("p", {}, content.description));
    const hadFocus = widgets.contains(document.activeElement);
    widgets.replaceChildren(...content.widgets);
    if (hadFocus) byId("main").focus({ preventScroll: true });
  });
}

/** @param {string} name @returns {Content} */
function missing(name) {
  return { title: "No such page", description: "", widgets: [state(`The config has no page called “${name}”`, "Choose one from the bar above.")] };
}

startTheme();
const { data: site, error } = await ask("site");
if (error) byId("main").replaceChildren(problem({ error }));
else start(site);
