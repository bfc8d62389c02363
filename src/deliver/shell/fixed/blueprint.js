// `?levels=3,4` picks levels. `?compare` sets each beside the version before a change, which reckon
// serves on the same port under the name `localhost`.

import * as after from "./figure.js";

const query = new URLSearchParams(location.search);
/** @type {typeof after | null} */
const before = query.has("compare") ? await import(`http://localhost:${location.port}/fixed/figure.js`) : null;
const every = Object.keys({ ...before?.levels, ...after.levels });

for (const id of query.get("levels")?.split(",") ?? every) {
  const [section, title] = [document.createElement("section"), document.createElement("h2")];
  title.textContent = `Level ${id}`;
  section.append(title);
  if (before?.levels[id]) section.append(before.figure(id, "Before. "));
  if (after.levels[id]) section.append(after.figure(id, before ? "After. " : ""));
  document.querySelector("main")?.append(section);
}
document.body.dataset.drawn = "true";
