import { element } from "./dom.js";

const { paths, components } = await (await fetch("/openapi.json")).json();
const endpoints = Object.entries(paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => endpoint(`${method.toUpperCase()} ${path}`, operation)),
);
const schemas = Object.entries(components.schemas).map(schemaCard);
document.querySelector("main").append(element("h2", {}, "Endpoints"), ...endpoints);
document.querySelector("main").append(element("h2", {}, "Objects"), ...schemas);

function endpoint(title, { description, requestBody, responses }) {
  const bodies = [["Request", requestBody], ...Object.entries(responses)].filter(([, body]) => body);
  const rows = bodies.map(([name, body]) => {
    const [[mediaType, { schema }]] = Object.entries(body.content);
    return [name, typeOf(schema), body.description ?? mediaType];
  });
  return card(title, description, rows);
}

function schemaCard([title, { description, properties, required = [] }]) {
  const rows = Object.entries(properties).map(([name, field]) => [
    required.includes(name) ? name : `${name}?`,
    typeOf(field),
    field.description ?? "",
  ]);
  return card(title, description, rows);
}

function card(title, description, rows) {
  const lines = rows.map(([name, type, text]) =>
    element("div", {}, element("code", {}, name), element("span", {}, ...type), element("span", { className: "muted" }, text)),
  );
  const heading = element("h3", {}, element("code", {}, title));
  return element("section", { className: "card fields", id: title }, heading, element("p", {}, description ?? ""), ...lines);
}

/** Words, and links to objects. */
function typeOf(schema) {
  if (schema.$ref) {
    const name = schema.$ref.split("/").at(-1);
    return [element("a", { href: `#${name}` }, name)];
  }
  if (schema.anyOf) return schema.anyOf.flatMap((option) => [" or ", ...typeOf(option)]).slice(1);
  if (schema.items) return ["list of ", ...typeOf(schema.items)];
  return [schema.enum?.join(", ") ?? (schema.contentMediaType ? "file" : schema.type)];
}
