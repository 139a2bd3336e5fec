// Holds gRPC and REST to the same fields: the messages against the schemas that REST is made from.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { ScalarType } from '@bufbuild/protobuf';
import { operations } from '@plumbline/control';
import { specInputSchema } from '@plumbline/model';
import { z } from 'zod';
import { operationOf, services } from './descriptors';

const ROOT = join(__dirname, '../../../..');
const methods = services.flatMap((service) => service.methods);

const SCALARS = {
  [ScalarType.STRING]: 'string',
  [ScalarType.BOOL]: 'boolean',
  [ScalarType.INT32]: 'integer',
  [ScalarType.INT64]: 'integer',
};
const FREE_FORMS = {
  'google.protobuf.Value': 'any',
  'google.protobuf.Struct': { '*': 'any' },
  'google.protobuf.ListValue': ['string'],
};

function shapeOfMessage({ typeName, fields }) {
  const shapeOfField = ({ fieldKind, message, scalar }) => {
    const one = message ? shapeOfMessage(message) : SCALARS[scalar];
    return { list: [one], map: { '*': one } }[fieldKind] ?? one;
  };
  return FREE_FORMS[typeName] ?? Object.fromEntries(fields.map((field) => [field.jsonName, shapeOfField(field)]));
}

function shapeOfSchema(schema, io) {
  const root = z.toJSONSchema(schema, { io });
  const shapeOf = (node) => {
    if (node.$ref) return shapeOf(root.$defs[node.$ref.split('/').at(-1)]);
    if (node.anyOf ?? node.allOf) return shapeOf((node.anyOf ?? node.allOf)[0]);
    if (node.type === 'array') return [shapeOf(node.items)];
    if (node.type !== 'object') return [node.type ?? 'any'].flat()[0];
    if (!node.properties) return { '*': shapeOf(node.additionalProperties) };
    // Manifests travel as text.
    return Object.fromEntries(
      Object.entries(node.properties).map(([name, inner]) => [name, name === 'manifests' ? 'string' : shapeOf(inner)]),
    );
  };
  return shapeOf(root);
}

/** A body's fields stand beside the input's, but for a merge patch, audit events, and the two forms of a composition's body. */
function shapeOfBody({ body }) {
  if (!body) return {};
  if (body === operations.putComposition.body)
    return { spec: shapeOfSchema(specInputSchema, 'input'), manifests: 'string' };
  if (body === operations.reportAuditEvents.body) return { events: 'string' };
  const shape = shapeOfSchema(body.schema, 'input');
  return '*' in shape ? { patch: shape } : shape;
}

test.each(methods.map((method) => [method.name, method]))('%s has the fields of its operation', (_, method) => {
  const operation = operationOf(method);
  expect(shapeOfMessage(method.input)).toEqual({
    ...shapeOfSchema(operation.input, 'input'),
    ...shapeOfBody(operation),
  });
  expect(shapeOfMessage(method.output)).toEqual(shapeOfSchema(operation.output, 'output'));
  expect(method.methodKind).toBe(operation.streams ? 'server_streaming' : 'unary');
});

test('every operation on workspaces, compositions, drift and history has a method', () => {
  const restOnly = /Tenant|Token|Grant|SignIn|Session|logout|whoami|Subscription|Blueprint|Publication|Fleet/;
  const wanted = Object.keys(operations).filter((name) => !restOnly.test(name));
  expect(methods.map(({ localName }) => localName).sort()).toEqual(wanted.sort());
});

test.each(['lint proto', 'format proto --diff --exit-code', 'breaking proto --against test/fixtures/grpc-0.1.0.json'])(
  'buf %s finds nothing',
  (command) => {
    expect(execFileSync(join(ROOT, 'node_modules/.bin/buf'), command.split(' '), { cwd: ROOT, encoding: 'utf8' })).toBe(
      '',
    );
  },
);
