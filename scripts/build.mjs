// Generates code and bundles the programs into dist/.
import { build } from './nx.mjs';

if (!(await build())) process.exitCode = 1;
