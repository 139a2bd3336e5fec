// A child process that cannot outlive this one.
import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/**
 * The shell becomes the program, and leaves a watcher that blocks on a pipe from us. The pipe closes however we end,
 * SIGKILL included. The watcher then asks the program to stop, waits up to five seconds, and kills its own group.
 */
const TETHER = `
signal=$1; shift
exec 3<&0 </dev/null
(
  read -r _ <&3
  kill -s "$signal" $$ && kill -s CONT $$
  tries=50
  while [ $((tries -= 1)) -gt 0 ] && kill -0 $$; do sleep 0.1; done
  kill -s KILL 0
) >/dev/null 2>&1 &
exec "$@" 3<&-`;

const READY_TIMEOUT_MS = 120_000;

export interface ProcessOptions {
  /** The file that takes its output. Without one, the output is ours. */
  log?: string;
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  uid?: number;
  gid?: number;
  /** What asks it to stop: SIGTERM unless given. */
  stopSignal?: NodeJS.Signals;
  /** How long it may take to stop before it is killed. */
  graceMs?: number;
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

export class Process {
  readonly exited: Promise<Exit>;
  private readonly child: ChildProcess;
  private exit?: Exit;

  constructor(
    private readonly path: string,
    args: string[],
    private readonly options: ProcessOptions = {},
  ) {
    const { log, cwd, env, uid, gid, stopSignal = 'SIGTERM' } = options;
    const output = log ? openSync(log, 'a', 0o600) : 'inherit';
    // In a group of its own, Ctrl-C reaches only us, and we choose the order of stopping.
    this.child = spawn('/bin/sh', ['-c', TETHER, 'sh', stopSignal.slice(3), path, ...args], {
      ...{ cwd, env, uid, gid },
      detached: true,
      stdio: ['pipe', output, output],
    });
    if (typeof output === 'number') closeSync(output);
    this.exited = new Promise<Exit>((resolve) => {
      this.child.once('exit', (code, signal) => resolve({ code, signal }));
      this.child.once('error', () => resolve({ code: 127, signal: null }));
    }).then((exit) => (this.exit = exit));
  }

  get running(): boolean {
    return !this.exit;
  }

  /** What it has written to its log file. */
  output(): string {
    return this.options.log ? readFileSync(this.options.log, 'utf8') : '';
  }

  signal(name: NodeJS.Signals): void {
    this.child.kill(name);
  }

  async stop(): Promise<Exit> {
    this.signal(this.options.stopSignal ?? 'SIGTERM');
    this.signal('SIGCONT');
    const timer = setTimeout(() => this.signal('SIGKILL'), this.options.graceMs ?? 10_000);
    return this.exited.finally(() => clearTimeout(timer));
  }

  kill(): Promise<Exit> {
    this.signal('SIGKILL');
    return this.exited;
  }

  /** An error that ends in the last lines of the log. */
  failure(what: string, name = basename(this.path)): Error {
    const tail = this.output().trimEnd().split('\n').slice(-8).join('\n');
    return new Error(`${name} ${what}.${tail && ` The end of ${this.options.log}:\n${tail}`}`);
  }

  /** Waits until `answers` says yes; throwing counts as no. A program that never does is stopped. */
  async ready(answers: () => Promise<boolean>, name?: string): Promise<void> {
    const deadline = performance.now() + READY_TIMEOUT_MS;
    while (!(await answers().catch(() => false))) {
      if (this.exit) throw this.failure(`ended at start (${this.exit.signal ?? `exit code ${this.exit.code}`})`, name);
      if (performance.now() > deadline) {
        await this.kill();
        throw this.failure(`was not ready after ${READY_TIMEOUT_MS / 1000} s`, name);
      }
      await sleep(100);
    }
  }
}
