// Reads the service's own description of what it accepts.

import { get } from "./api.js";

let description;

/** The JSON Schemas of a training request's fields, by name. */
export async function trainingOptions() {
  const { requestBody } = await operation("/models");
  return requestBody.content["application/json"].schema.properties;
}

/** The JSON Schemas of the query options that say how to read a file, by name. */
export async function readingOptions() {
  const { parameters } = await operation("/datasets");
  const options = parameters.filter((each) => each.in === "query" && each.name !== "name");
  return Object.fromEntries(
    options.map(({ name, description, schema }) => [name, { description, ...schema }]),
  );
}

/** A schema as a flat list of alternatives, each with one `type`. */
export function alternatives(schema) {
  const members = schema.anyOf ?? schema.oneOf;
  if (members) return members.flatMap(alternatives);
  return [schema.type].flat().map((type) => ({ ...schema, type }));
}

async function operation(path) {
  description ??= await get("openapi.json");
  return resolve(description.paths[path].post);
}

/** A copy in which every `$ref` is replaced by what it names, on first use: some are circular. */
function resolve(node) {
  if (Array.isArray(node)) return node.map(resolve);
  if (node?.constructor !== Object) return node;
  const { $ref, ...own } = node;
  const named = $ref
    ?.split("/")
    .slice(1)
    .reduce((parent, step) => parent[step], description);
  const copy = {};
  for (const [key, value] of Object.entries({ ...named, ...own })) {
    Object.defineProperty(copy, key, { enumerable: true, get: () => resolve(value) });
  }
  return copy;
}
