// An Nx plugin that gives every app and library `lint` and `test`. Their inputs are in nx.json.
import { dirname } from 'node:path';

const targets = {
  lint: { command: 'oxlint {projectRoot} && eslint --max-warnings=0 {projectRoot}' },
  test: { command: 'jest --selectProjects=unit --passWithNoTests --roots={projectRoot}' },
};

export const createNodes = [
  '{apps,libs}/*/package.json',
  (files) => files.map((file) => [file, { projects: { [dirname(file)]: { targets } } }]),
];
