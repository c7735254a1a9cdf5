// Form fields from a JSON Schema, for any nesting of objects, lists and maps.
import { curve } from "./curve.js";
import { button, element, isMap, spell } from "./dom.js";

export class Fields {
  constructor(draft, root) {
    this.draft = draft;
    this.definitions = root.$defs ?? {};
  }

  // The fields of an object, or only those named.
  of(schema, path, names = Object.keys(schema.properties ?? {})) {
    const fields = names.map((name) => this.field(schema.properties[name], [...path, name], name, schema.required?.includes(name)));
    return element("div", { class: "fields" }, fields);
  }

  field(outer, path, label, required = false) {
    const schema = this.resolve(outer);
    if (schema.properties) return this.object(schema, path, label, required);
    if (schema.type === "array") return this.list(schema, path, label);
    if (schema.type === "object") return this.map(schema, path, label);
    const id = spell(path);
    const hint = schema.description && element("div", { class: "hint", id: `${id}-hint` }, schema.description);
    const control = this.control(schema, path, { id, "aria-describedby": hint && hint.id, "aria-required": required && "true" });
    const title = element("label", { class: "form-label", for: id }, label, required && element("span", { "aria-hidden": "true" }, " *"));
    return element("div", { "data-path": id }, title, control, hint);
  }

  resolve(schema) {
    const inner = schema.$ref ? this.definitions[schema.$ref.split("/").pop()] : schema.anyOf?.find((each) => each.type !== "null");
    const { $ref, anyOf, ...own } = schema;
    return inner ? { ...this.resolve(inner), ...own } : own;
  }

  control(schema, path, attributes, empty = undefined) {
    const value = this.draft.get(path);
    const common = { "data-key": spell(path), ...attributes };
    const choices = schema.type === "boolean" ? [true, false] : (schema.enum ?? (schema.const && [schema.const]));
    if (choices) {
      const usual = schema.default ?? "";
      const values = [...new Set([empty, ...choices.filter((choice) => choice !== ""), value])];
      const options = values.map((each) =>
        element("option", { selected: each === value }, each === empty ? (usual === "" ? "" : `${usual} (default)`) : String(each)),
      );
      const onchange = ({ target }) => this.draft.set(path, values[target.selectedIndex]);
      return element("select", { class: "form-select", onchange, ...common }, options);
    }
    // What is no number is kept as typed, for the server to point at.
    const numeric = schema.type !== "string";
    const read = (text) => (text === "" ? empty : numeric && text.trim() && isFinite(text) ? Number(text) : text);
    return element("input", {
      class: "form-control",
      value: typeof value === "object" ? JSON.stringify(value) : value,
      placeholder: schema.default ?? undefined,
      autocomplete: "off",
      oninput: ({ target }) => this.draft.set(path, read(target.value)),
      ...common,
    });
  }

  group(schema, path, label, ...content) {
    const hint = schema.description && element("div", { class: "hint" }, schema.description);
    return element("fieldset", { class: "group", "data-path": spell(path) }, element("legend", {}, label), hint, content);
  }

  object(schema, path, label, required) {
    const key = `${spell(path)} toggle`;
    if (!required && this.draft.get(path) === undefined) {
      const add = button(`+ ${label}`, `Set ${label}`, key, () => this.draft.set(path, {}, spell(path)), { title: schema.description });
      return element("div", { class: "unset", "data-path": spell(path) }, add);
    }
    const remove = !required && button("Remove", `Remove ${label}`, key, () => this.draft.set(path, undefined, key));
    return this.group(schema, path, label, this.of(schema, path), remove);
  }

  list(schema, path, label) {
    const [item, values, key] = [this.resolve(schema.items ?? {}), this.draft.list(path), `${spell(path)} add`];
    const rows = values.map((_, index) => {
      const [at, name] = [[...path, index], `${label} ${index + 1}`];
      const content = item.properties ? this.of(item, at) : this.control(item, at, { "aria-label": name }, "");
      const remove = button("✕", `Remove ${name}`, undefined, () => this.draft.splice(path, index, 1, [], key));
      return element("div", { class: "entry", "data-path": spell(at), role: "group", "aria-label": name }, content, remove);
    });
    const append = () => this.draft.splice(path, values.length, 0, [item.properties ? {} : ""], spell([...path, values.length]));
    if (!values.length && !schema.minItems) {
      return element("div", { class: "unset", "data-path": spell(path) }, button(`+ ${label}`, `Add to ${label}`, key, append, { title: schema.description }));
    }
    const drawing = item.properties?.utilization && item.properties?.score && curve(() => this.draft.list(path));
    return this.group(schema, path, label, drawing, rows, button("Add", `Add to ${label}`, key, append));
  }

  map(schema, path, label) {
    const item = isMap(schema.additionalProperties) ? this.resolve(schema.additionalProperties) : {};
    const [stored, key] = [this.draft.get(path), `${spell(path)} add`];
    // Rows may share a key while one is typed, so they are kept apart from the draft's map.
    const rows = Object.entries(isMap(stored) ? stored : {});
    const write = (focus) => this.draft.set(path, rows.length ? Object.fromEntries(rows) : undefined, focus);
    const cells = new Fields({ get: ([index]) => rows[index][1], set: ([index], value) => ((rows[index][1] = value), write()) }, {});
    const entries = rows.map((row, index) => {
      const [name, at] = [`${label} ${index + 1}`, `${spell(path)}[${index}]`];
      const oninput = ({ target }) => {
        row[0] = target.value;
        target.parentElement.dataset.path = spell([...path, row[0]]);
        write();
      };
      return element(
        "div",
        { class: "entry", "data-path": spell([...path, row[0]]) },
        element("input", { class: "form-control", value: row[0], placeholder: "key", "aria-label": `${name}, key`, "data-key": at, oninput }),
        cells.control(item, [index], { "aria-label": `${name}, value`, "data-key": `${at} value`, placeholder: "value" }, ""),
        button("✕", `Remove ${name}`, undefined, () => (rows.splice(index, 1), write(key))),
      );
    });
    const append = () => (rows.push(["", ""]), write(`${spell(path)}[${rows.length - 1}]`));
    if (!rows.length && !schema.minProperties) {
      return element("div", { class: "unset", "data-path": spell(path) }, button(`+ ${label}`, `Add to ${label}`, key, append, { title: schema.description }));
    }
    return this.group(schema, path, label, entries, button("Add", `Add to ${label}`, key, append));
  }
}
