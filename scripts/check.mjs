// Runs checks through Nx: node scripts/check.mjs run-many -t lint test
import './install.mjs';

// A static import would be resolved before the packages that it needs are installed.
const { check } = await import('./nx.mjs');
if (!(await check(process.argv.slice(2)))) process.exitCode = 1;
