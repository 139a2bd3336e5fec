// In Node 20, a literal that begins with a spread and then adds a field gets a hidden class of its own each time. That is slow, and
// so is all code that reads such objects. One that begins by spreading nothing means the same, and is built like any other.
import { readFile } from 'node:fs/promises';
import ts from 'typescript';

function withPlainSpreads(path, source) {
  const starts = [];
  const visit = (node) => {
    if (ts.isObjectLiteralExpression(node) && node.properties.length > 1 && ts.isSpreadAssignment(node.properties[0]))
      starts.push(node.properties.pos);
    ts.forEachChild(node, visit);
  };
  visit(ts.createSourceFile(path, source, ts.ScriptTarget.Latest));
  return [0, ...starts].map((start, index) => source.slice(start, starts[index])).join('...null,');
}

/** A plugin of esbuild, for the libraries. */
export const plainSpreads = {
  name: 'plain-spreads',
  setup(build) {
    build.onLoad({ filter: /libs.\w+.src.*\.ts$/ }, async ({ path }) => {
      const source = await readFile(path, 'utf8');
      return /\{\s*\.\.\./.test(source) ? { contents: withPlainSpreads(path, source), loader: 'ts' } : undefined;
    });
  },
};
