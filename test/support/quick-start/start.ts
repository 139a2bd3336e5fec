// Runs the inlined copy of the server as if it stood in dist/, where it finds the migrations, its workers and the console.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import Module, { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';

declare const BUILT_SERVER: string;

const [filename, compiled] = [join(__dirname, 'server.js'), join(__dirname, 'server.bytecode')];
const cachedData = existsSync(compiled) ? readFileSync(compiled) : undefined;
const script = new Script(Module.wrap(readFileSync(filename, 'utf8')), { filename, cachedData });
// V8 compiles a function at its first call, so the most is there at the end.
if (!cachedData) process.on('exit', () => writeFileSync(compiled, script.createCachedData()));
const server = { exports: {} };
script.runInThisContext()(server.exports, createRequire(BUILT_SERVER), server, BUILT_SERVER, dirname(BUILT_SERVER));
