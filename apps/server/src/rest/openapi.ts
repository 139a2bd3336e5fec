// The OpenAPI document, from the route table and the operations' own schemas.
import type { OpenAPIObject } from '@nestjs/swagger';
import { formatsOf } from '@plumbline/control';
import { PROBLEM_STATUS } from '@plumbline/model';
import { z } from 'zod';
import { inputFieldsOf, mediaTypeOf } from './requests';
import { formatNamesOf, HEADERS, routes, type Route } from './routes';

const problemSchema = z
  .object({
    title: z.string(),
    status: z.int(),
    detail: z.string(),
    code: z.enum(Object.keys(PROBLEM_STATUS)),
    errors: z.array(z.object({ path: z.string(), message: z.string() })),
  })
  .meta({ id: 'Problem' });

/** Turns zod schemas into JSON schemas, and gathers those that have an id. */
class Schemas {
  readonly named: Record<string, unknown> = {};

  /** The schema is wrapped in an object, because zod makes a `$ref` only of a schema that is nested. */
  of(schema: z.ZodType): { schema: unknown } {
    const text = JSON.stringify(z.toJSONSchema(z.object({ schema }), { io: 'input' }));
    const { $defs, properties } = JSON.parse(text.replaceAll('#/$defs/', '#/components/schemas/'));
    Object.assign(this.named, $defs);
    return properties as { schema: unknown };
  }
}

function parametersOf({ path, operation }: Route): object[] {
  return Object.entries(inputFieldsOf(operation)).map(([name, { description, ...schema }]) => {
    if (path.includes(`{${name}}`)) return { name, in: 'path', required: true, description, schema };
    const required = !operation.input.shape[name].safeParse(undefined).success || undefined;
    return { name: HEADERS[name] ?? name, in: name in HEADERS ? 'header' : 'query', required, description, schema };
  });
}

function formatParametersOf(route: Route): object[] {
  const names = formatNamesOf(route);
  const description = 'Streams all that matches in this format, whatever the Accept header says';
  return names.length ? [{ name: 'format', in: 'query', description, schema: { type: 'string', enum: names } }] : [];
}

const NEEDS: Partial<Record<Route['operation']['role'], string>> = {
  none: 'Needs no credential.',
  any: 'Needs any token or session.',
  admin: 'Needs the admin token.',
};

function tagOf(path: string): string {
  if (!path.startsWith('/v1/tenants')) return 'sign-in';
  return path.includes('/compositions') ? 'compositions' : (path.split('/')[4] ?? 'tenants');
}

function describe(route: Route, schemas: Schemas): object {
  const { method, path, operation, stream, browser, status = 200 } = route;
  const { name, summary, role, body } = operation;
  const output = browser ? browser.body : operation.output;
  const content = {
    ...(!operation.streams && output && { 'application/json': schemas.of(output) }),
    ...Object.fromEntries(stream?.formats.map(({ type }) => [type, schemas.of(stream.operation.output)]) ?? []),
  };
  const bodyTypes = (body ? formatsOf(body) : []).map((format) =>
    method === 'PATCH' && format === 'json' ? 'application/merge-patch+json' : mediaTypeOf(format),
  );
  return {
    operationId: name,
    summary,
    description: NEEDS[role] ?? `Needs the role ${role}.`,
    security: role === 'none' ? [] : undefined,
    tags: [tagOf(path)],
    parameters: [...parametersOf(route), ...formatParametersOf(route)],
    requestBody: body && { content: Object.fromEntries(bodyTypes.map((type) => [type, schemas.of(body.schema)])) },
    responses: {
      [status]: { description: 'Success', content },
      ...(method === 'PUT' && { 201: { description: 'Created', content } }),
      default: { description: 'A refusal', content: { 'application/problem+json': schemas.of(problemSchema) } },
    },
  };
}

export function openApiDocument(): OpenAPIObject {
  const schemas = new Schemas();
  const paths: Record<string, object> = {};
  for (const route of routes) {
    paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: describe(route, schemas) };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Plumbline', version: 'v1' },
    security: [{ token: [] }, { session: [] }],
    paths,
    components: {
      securitySchemes: {
        token: { type: 'http', scheme: 'bearer' },
        session: {
          type: 'apiKey',
          in: 'cookie',
          name: '__Host-plumbline-session',
          description: 'Without HTTPS, it has no prefix',
        },
      },
      schemas: schemas.named as Record<string, object>,
    },
  };
}
