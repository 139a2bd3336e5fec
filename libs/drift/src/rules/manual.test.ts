// docs/reference/controllers.md is true to the rules. `UPDATE_DOCS=1 npx jest manual` writes its tables anew.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PROJECTS } from './built-in';
import type { BuiltInRule, Project } from './rule';

const PAGE = join(__dirname, '../../../../docs/reference/controllers.md');
const START = '<!-- prettier-ignore-start -->\n';

const code = (names: string[]) => names.map((name) => `\`${name}\``).join(', ');

function rowOf({ kinds, target, paths, managers, when = [], under, reason }: BuiltInRule) {
  const names = kinds ? [...new Set(kinds.map((kind) => kind.split('.')[0]))].join(', ') : 'Any';
  const only = target ? ` ${code([[target.namespace, target.name].filter(Boolean).join('/')])}` : '';
  const conditions = [...when.map(({ says }) => says), ...(under ? [`${under.says} names the child`] : [])];
  const cells = [names + only, code(paths), managers ? code(managers) : 'Any', conditions.join('; '), reason];
  return `| ${cells.join(' | ')} |`;
}

function sectionOf({ name, source, rules, remark }: Project) {
  const table = ['| Kind | Paths | Manager | Where | Why |', '| - | - | - | - | - |', ...rules.map(rowOf)];
  return [`## ${name}`, table.join('\n'), remark, source && `Source: ${source}.`].filter(Boolean).join('\n\n');
}

test('docs/reference/controllers.md lists each built-in rule', () => {
  const [head] = readFileSync(PAGE, 'utf8').split(START);
  const page = `${head}${START}\n${PROJECTS.map(sectionOf).join('\n\n')}\n\n<!-- prettier-ignore-end -->\n`;
  if (process.env.UPDATE_DOCS) writeFileSync(PAGE, page);
  expect(readFileSync(PAGE, 'utf8')).toBe(page);
});
