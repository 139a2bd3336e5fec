// Runs checks through Nx: node scripts/check.mjs affected -t lint test
import { check } from './nx.mjs';

if (!(await check(process.argv.slice(2)))) process.exitCode = 1;
