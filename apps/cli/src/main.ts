#!/usr/bin/env node
import { loadServer, SERVER_VERBS } from './bundles';
import { runClient } from './program';

const args = process.argv.slice(2);
if (Object.hasOwn(SERVER_VERBS, args[0] ?? '')) loadServer();
else void runClient(args);
