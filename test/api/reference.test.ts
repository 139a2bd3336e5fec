// The reference pages are true to the code. `UPDATE_DOCS=1 npx jest reference` writes docs/openapi.json anew.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { conditionReasonSchema, conditionTypeSchema, historyTypeSchema } from '@plumbline/model';
import { z } from 'zod';
import { openApiDocument } from '../../apps/server/src/rest/openapi';
import { routes } from '../../apps/server/src/rest/routes';
import { settingsSchema } from '../../apps/server/src/settings';
import { ROOT } from '../support';

const doc = (name) => join(ROOT, 'docs', name);

/** The cells of the table rows whose first cell matches. */
function rowsOf(name, first) {
  const lines = readFileSync(doc(name), 'utf8').split('\n');
  const rows = lines.map((line) =>
    line
      .split('|')
      .slice(1, -1)
      .map((cell) => cell.trim().replace(/[`\\]/g, '')),
  );
  return rows.filter(([cell]) => first.test(cell));
}

/** The rows of the table with this first heading. A cell is the list of the names that it gives as code. */
function namesInTable(name, heading) {
  const blocks = readFileSync(doc(name), 'utf8').split('\n\n');
  const table = blocks.find((block) => block.split('|')[1]?.trim() === heading);
  const namesIn = (cell) => [...cell.matchAll(/`(\w+)`/g)].map(([, one]) => one);
  return table
    .split('\n')
    .slice(2)
    .map((line) => line.split('|').slice(1, -1).map(namesIn));
}

test('docs/openapi.json is current, and its references resolve', () => {
  const document = openApiDocument();
  const text = `${JSON.stringify(document, null, 2)}\n`;
  if (process.env.UPDATE_DOCS) writeFileSync(doc('openapi.json'), text);
  expect(readFileSync(doc('openapi.json'), 'utf8')).toBe(text);
  const referenced = [...text.matchAll(/"\$ref": "#\/components\/schemas\/(.*)"/g)].map(([, name]) => name);
  expect(new Set(referenced)).toEqual(new Set(Object.keys(document.components.schemas)));
});

test('docs/reference/api.md lists each route with its role', () => {
  const short = (path) =>
    path
      .replace('/v1/tenants/{tenant}', '$T')
      .replace('$T/workspaces/{workspace}', '$W')
      .replace('$W/compositions/{composition}', '$C');
  expect(
    rowsOf('reference/api.md', /^(GET|PUT|PATCH|POST|DELETE) /).map(([route, role]) => `${route} ${role}`),
  ).toEqual(routes.map(({ method, path, operation }) => `${method} ${short(path)} ${operation.role}`));
});

test('docs/reference/history.md lists each type of entry', () => {
  const listed = namesInTable('reference/history.md', 'Noun').flatMap(([nouns, verbs]) =>
    nouns.flatMap((noun) => verbs.map((verb) => `${noun}.${verb}`)),
  );
  expect(listed).toEqual(historyTypeSchema.options);
});

test('docs/reference/api.md lists each type of condition and each reason', () => {
  const conditions = namesInTable('reference/api.md', 'Condition');
  expect(conditions.flatMap(([types]) => types)).toEqual(conditionTypeSchema.options);
  const reasons = [
    ...conditions.flatMap(([, , names]) => names),
    ...namesInTable('reference/api.md', 'Reason of a failed request').flatMap(([names]) => names),
  ];
  expect(new Set(reasons)).toEqual(new Set(conditionReasonSchema.options));
});

test('docs/reference/settings.md lists each setting with its default and meaning', () => {
  const { properties, required } = z.toJSONSchema(settingsSchema, { io: 'input' });
  expect(rowsOf('reference/settings.md', /^PLUMBLINE_/)).toEqual(
    Object.entries(properties).map(([name, one]) => [
      name,
      required.includes(name) ? 'required' : (one.default ?? ''),
      one.description,
    ]),
  );
});
