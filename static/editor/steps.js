// One list of steps: add from the catalogue, reorder by drag or keyboard, edit params.
import { button, element, isMap, spell } from "./dom.js";
import { Fields } from "./fields.js";

const ABOUT = {
  filter: "In order, each on the hosts that the last one left.",
  weigher: "Each scores the remaining hosts. The highest total wins.",
  detector: "In order. Each sees the moves accepted so far.",
};
const opened = new WeakSet(); // steps whose params are shown

export function stepList(kind, draft, settings, announce) {
  const path = [`${kind}s`];
  const known = settings.steps.filter((step) => step.kinds.includes(kind));
  const steps = draft.list(path);

  function move(from, to) {
    if (to < 0 || to >= steps.length) return;
    announce(`${steps[from].name} is now ${kind} ${to + 1} of ${steps.length}.`);
    draft.move(path, from, to, `${spell([...path, to])} grip`);
  }

  function card(step, index) {
    const [at, entry] = [[...path, index], known.find(({ name }) => name === step.name)];
    const [id, label] = [spell(at), String(step.id || step.name)];
    const own = new Fields(draft, settings.pipelineSchema);
    const onkeydown = (event) => {
      const offset = { ArrowUp: -1, ArrowDown: 1 }[event.key];
      if (offset) (event.preventDefault(), move(index, index + offset));
    };
    const body = element(
      "div",
      { class: "step-body", id: `${id}-body`, hidden: !opened.has(step) },
      element("p", { class: "quiet" }, entry?.description),
      entry && new Fields(draft, entry.schema).of(entry.schema, [...at, "params"]),
      kind === "detector" &&
        new Fields(draft, settings.protectionsSchema).field(
          { ...settings.protectionsSchema, description: "In place of the pipeline's." }, [...at, "protections"], "protections"),
      own.of(settings.pipelineSchema.$defs.StepSpec, at, ["id"]),
    );
    const toggle = button(label, undefined, `${id} name`, () => show(body.hidden), {
      class: "step-name", "aria-expanded": String(!body.hidden), "aria-controls": body.id,
    });
    function show(open) {
      body.hidden = !open;
      toggle.setAttribute("aria-expanded", open);
      open ? opened.add(step) : opened.delete(step);
    }
    const multiplier = kind === "weigher" && element("span", { class: "multiplier" }, element("span", { "aria-hidden": "true" }, "×"),
      own.control({ type: "number", default: 1 }, [...at, "multiplier"], { "aria-label": `Multiplier of ${label}` }));
    const head = element(
      "div",
      { class: "step-head" },
      button("⠿", `Move ${label} with the arrow keys`, `${id} grip`, () => {}, { class: "grip", title: "Drag, or use the arrow keys", onkeydown }),
      toggle,
      element("span", { "data-readiness": `${kind} ${label}` }),
      multiplier,
      button("✕", `Remove ${label}`, undefined, () => draft.splice(path, index, 1, [], `${kind} catalogue`)),
    );
    return Object.assign(element("li", { class: "step", "data-path": id }, head, element("div", { class: "cause" }), body), { show });
  }

  function add() {
    const step = { name: catalogue.value };
    // A step that is listed again needs an id of its own.
    const taken = (label) => steps.some((other) => (other?.id || other?.name) === label);
    for (let number = 2; taken(step.id ?? step.name); number++) step.id = `${step.name}/${number}`;
    opened.add(step);
    draft.splice(path, steps.length, 0, [step], `${spell([...path, steps.length])} name`);
  }

  const list = element("ol", { class: "step-list" }, steps.map((step, index) => card(isMap(step) ? step : {}, index)));
  Sortable.create(list, { handle: ".grip", animation: 120, forceFallback: true, onUpdate: (drag) => move(drag.oldIndex, drag.newIndex) });
  const summary = (name) => known.find((step) => step.name === name)?.description.split("\n\n")[0] ?? "";
  const catalogue = element(
    "select",
    { class: "form-select", "aria-label": `${kind} to add`, "data-key": `${kind} catalogue`, onchange: () => (hint.textContent = summary(catalogue.value)) },
    known.map(({ name }) => element("option", {}, name)),
  );
  const hint = element("div", { class: "hint" }, summary(catalogue.value));
  return element(
    "section",
    { class: "card", "data-path": path[0] },
    element("div", { class: "card-header flex-wrap gap-2" },
      element("h2", { class: "card-title" }, `${kind[0].toUpperCase()}${kind.slice(1)}s`), element("span", { class: "quiet" }, ABOUT[kind])),
    list,
    element("div", { class: "card-footer" },
      element("div", { class: "input-group" }, catalogue, button(`Add ${kind}`, undefined, undefined, add, { class: "btn" })), hint),
  );
}
