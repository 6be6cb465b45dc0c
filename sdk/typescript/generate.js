// Writes src/generated/ from the OpenAPI schema, which the server's tests keep current.
import { mkdir, readFile, writeFile } from "node:fs/promises";
import openapiTS, { astToString } from "openapi-typescript";

const here = (path) => new URL(path, import.meta.url);
const schemaFile = here("../../tests/promises/released/openapi.json");
const schema = JSON.parse(await readFile(schemaFile, "utf8"));
const { version } = JSON.parse(await readFile(here("package.json"), "utf8"));

function route(method, path, { parameters = [], requestBody, responses }) {
  const names = (place) => parameters.filter((p) => p.in === place).map((p) => p.name);
  const body = requestBody?.content["application/json"].schema.$ref.split("/").at(-1);
  const fields = body ? (schema.components.schemas[body].properties ?? {}) : {};
  const media = Object.keys(responses[200]?.content ?? {});
  return {
    method: method.toUpperCase(),
    path,
    query: names("query").filter((name) => !(name in fields)),
    headers: names("header"),
    hasBody: Boolean(body),
    givesBytes: media.length > 0 && !media.includes("application/json"),
  };
}

const routes = Object.entries(schema.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(
    ([method, operation]) =>
      `  ${JSON.stringify(operation.operationId)}: ${JSON.stringify(route(method, path, operation))},`,
  ),
);

await mkdir(here("src/generated"), { recursive: true });
// With default options, so that the build fails if the schema stops suiting a user's generator.
await writeFile(here("src/generated/schema.ts"), astToString(await openapiTS(schemaFile)));
await writeFile(
  here("src/generated/routes.ts"),
  `import type { Operation, Route } from "../operations.js";
export const VERSION = ${JSON.stringify(version)};
export const ROUTES: Record<Operation, Route> = {\n${routes.join("\n")}\n};\n`,
);
